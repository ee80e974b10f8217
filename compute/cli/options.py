"""Command-line options derived from a settings model."""

import functools
import inspect
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from compute.errors import InputError
from compute.preparation.settings import Settings

Command = Callable[..., None]
Out = Annotated[Path, typer.Option(help="A new or empty folder for the result.")]
Labels = Annotated[
    bool | None,
    typer.Option(
        "--labels/--no-labels",
        help="Turn each label of a volume into a surface. By default, if it has several labels.",
        show_default=False,
    ),
]
Table = Annotated[
    Path | None, typer.Option(help="The subject table, if it is not the cohort's subjects.csv.")
]


def with_settings(model: type[Settings]) -> Callable[[Command], Command]:
    """Replace a command's `settings` parameter by one option for each of the model's fields.

    Values reach the model as typed, so the terminal and the browser accept and refuse the same.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def parsed(**given: Any) -> None:
            typed = {name: given.pop(name) for name in model.model_fields}
            values = {
                name: _nested(value) if _is_nested(model.model_fields[name]) else value
                for name, value in typed.items()
                if value is not None
            }
            command(**given, settings=model.parse(values))

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
        fields = sorted(model.model_fields.items(), key=lambda item: _extra(item[1])["advanced"])
        parameters = [*own, *(_parameter(name, field) for name, field in fields)]
        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
        parsed.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        parsed.__annotations__ = {each.name: each.annotation for each in parameters}
        return parsed

    return decorate


def _extra(field: FieldInfo) -> Any:
    return field.json_schema_extra


def _is_nested(field: FieldInfo) -> bool:
    return get_origin(field.annotation) is dict


def _alternatives(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) in (Union, types.UnionType):
        yield from (each for each in get_args(annotation) if each is not type(None))
    else:
        yield annotation


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    form, flag = next(_alternatives(field.annotation)), f"--{name.replace('_', '-')}"
    kind: Any = str
    if _is_nested(field):
        kind, shown = list[str], "NAME.SETTING=VALUE"
    elif get_origin(form) in (list, tuple):
        kind, shown = list[str], "TEXT"
    elif get_origin(form) is Literal:
        shown = "|".join(map(str, get_args(form)))
    else:
        kind, shown = (bool, "") if form is bool else (str, "TEXT" if form is str else "NUMBER")
    if form is bool and field.default:
        flag = f"{flag}/--no-{flag[2:]}"
    notes = [f"In {unit}." for unit in [_extra(field)["unit"]] if unit]
    if kind is str and field.default not in (None, ""):
        notes.append(f"Default: {field.default}.")
    sentences = " ".join([field.description or "", *notes])
    option = typer.Option(flag, help=sentences, metavar=shown or None, show_default=False)
    default = field.default if form is bool else None
    annotation: Any = Annotated[kind if form is bool else kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _nested(assignments: list[str]) -> dict[str, dict[str, str]]:
    values: dict[str, dict[str, str]] = {}
    for assignment in assignments:
        key, _, value = assignment.rpartition("=")
        name, _, setting = key.rpartition(".")
        if not name:
            raise InputError(f"'{assignment}' should read NAME.SETTING=VALUE, as in hippo.noise=2.")
        values.setdefault(name, {})[setting.replace("-", "_")] = value
    return values
