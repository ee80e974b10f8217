"""Forms derived from settings models. The model validates; an empty field keeps its default."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from django import forms
from pydantic import ValidationError

from compute.analyses.columns import UNRELATED
from compute.errors import InputError
from compute.preparation.settings import ObjectSettings, Settings
from compute.shapes.cohort import Table
from webapp.wording import value_in_words

PER_OBJECT = "objects"
FROM_THE_DATA = "automatic"
BLANKS = {
    "related": {"": FROM_THE_DATA, UNRELATED: "none"},
    "individual": {"": FROM_THE_DATA},
    "on": {"": FROM_THE_DATA},
}
"""What a menu of columns offers besides them, where no choice does not mean no column."""
Place = tuple[str, ...]
"""Where a value lies in the settings: (field,) or ("objects", object, field)."""
Objects = Mapping[str, Collection[str]]
"""The kinds that each object of a cohort comes in. With none, they are unknown."""
CONCERNS = {
    "metric": {"curves", "surface", "image"},
    "attachment_width": {"curves", "surface", "image"},
    "compression": {"curves", "surface"},
    "streamlines": {"curves"},
    "missing_landmarks": {"landmarks"},
    "intensities": {"image"},
}
"""The settings that are left out of a form unless the cohort has one of these kinds."""


def plain_number(typed: str) -> str:
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", typed):
        raise forms.ValidationError("That comma is ambiguous. Leave it out, or use a point.")
    return typed.replace(",", ".")


class NumberField(forms.CharField):
    """Text, because a browser's number input silently drops a decimal comma."""

    def to_python(self, value: Any) -> str:
        return plain_number(super().to_python(value) or "")


class ListField(forms.CharField):
    """Values between semicolons. Numbers may also stand between spaces."""

    def __init__(self, *, numbers: bool, **options: Any) -> None:
        super().__init__(**options)
        self.numbers = numbers

    def prepare_value(self, value: Any) -> Any:
        return "; ".join(map(str, value)) if isinstance(value, list | tuple) else value

    def to_python(self, value: Any) -> Any:
        between = r"\s*;\s*|,?\s+" if self.numbers else r"\s*;\s*"
        parts = list(filter(None, re.split(between, super().to_python(value) or "")))
        return [plain_number(part) for part in parts] if self.numbers else parts


@dataclass(frozen=True)
class Offer:
    """What the settings may pick from."""

    subjects: Sequence[str] = ()
    table: Table = field(default_factory=dict)


class SettingsForm(forms.Form):
    def __init__(
        self,
        model: type[Settings],
        data: Any = None,
        *,
        given: dict[str, Any] | None = None,
        objects: Objects | None = None,
        offer: Offer | None = None,
    ) -> None:
        super().__init__(data, label_suffix="")
        self.model, self.offer = model, offer or Offer()
        self.given = {
            key: value for key, value in (given or {}).items() if key in model.model_fields
        }
        self.places: dict[str, Place] = {}
        self.schemas: dict[str, dict[str, Any]] = {}
        objects = objects or {}
        self._add(model, "", (), {kind for kinds in objects.values() for kind in kinds})
        if PER_OBJECT in model.model_fields and len(objects) > 1:
            for number, (name, kinds) in enumerate(objects.items()):
                self._add(ObjectSettings, f"object{number}-", (PER_OBJECT, name), set(kinds))

    def _add(self, model: type[Settings], prefix: str, within: Place, kinds: set[str]) -> None:
        idle = {key for key, concerned in CONCERNS.items() if kinds and not kinds & concerned}
        properties = model.model_json_schema()["properties"]
        for key in sorted(properties, key=lambda key: "picks" not in properties[key]):
            if key not in {PER_OBJECT, *idle}:
                name, schema = prefix + key, properties[key]
                self.places[name], self.schemas[name] = (*within, key), schema
                given = _at(self.given, self.places[name])
                self.fields[name] = _field(name, schema, given, list(self.offer.table))

    def options(self) -> dict[str, Sequence[str]]:
        """For each field that picks a subject or a column's value, what there is to pick.

        With no column chosen, every subject is a group of its own.
        """
        options = {}
        for name, schema in self.schemas.items():
            kind, _, column_field = schema.get("picks", "").partition(":")
            if kind in ("subject", "value"):
                values = self.offer.table.get(self[column_field].value()) if column_field else None
                options[name] = _in_order(values) if values else self.offer.subjects
        return options

    def numeric(self) -> dict[str, str]:
        """The titles of the settings that a sweep can vary."""
        fields = self.fields.items()
        return {
            name: str(each.label)
            for name, each in fields
            if isinstance(each, NumberField) and len(self.places[name]) == 1
        }

    def clean(self) -> dict[str, Any]:
        self.given = {}
        for name, value in self.cleaned_data.items():
            default = self.schemas[name].get("default")
            if value not in ("", []) and str(value) != str(default):
                _put(self.given, self.places[name], value)
        try:
            self.model.model_validate(self.given)
        except ValidationError as error:
            names = {place: name for name, place in self.places.items()}
            for fault in error.errors():
                self.add_error(names.get(tuple(map(str, fault["loc"]))), f"{fault['msg']}.")
        return self.cleaned_data

    def entries(self) -> Iterator[dict[str, Any]]:
        """Each field with its unit, and its section: basic, advanced or an object's name."""
        for name, place in self.places.items():
            schema = self.schemas[name]
            owner = place[1] if len(place) > 1 else ""
            yield {
                "field": self[name],
                "unit": schema["unit"],
                "object": owner,
                "basic": not owner and not schema["advanced"],
            }

    def suggestions(self, resolved: dict[str, Any]) -> dict[str, str]:
        """For each field that can be left to the data, what leaving it empty means."""
        return {
            name: _suggestion(resolved, place, typed=_at(self.given, place) is not None)
            for name, place in self.places.items()
            if self.schemas[name].get("default") is None and "picks" not in self.schemas[name]
        }

    @property
    def advanced_in_use(self) -> bool:
        return any(
            not entry["basic"] and (entry["field"].errors or _at(self.given, place) is not None)
            for entry, place in zip(self.entries(), self.places.values(), strict=True)
        )


class SweepForm(forms.Form):
    prefix = "sweep"
    setting = forms.ChoiceField(required=False, label="Setting to vary")
    values = ListField(numbers=True, required=False, help_text="Such as 0.5 1 2. Each gets a run.")

    def __init__(self, settings: SettingsForm, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self.settings = settings
        self.fields["setting"].choices = {"": "none", **settings.numeric()}  # type: ignore[attr-defined]

    def clean(self) -> dict[str, Any]:
        key, values = self.cleaned_data.get("setting"), self.cleaned_data.get("values")
        if not self.errors and bool(key) != bool(values):
            self.add_error("values", "Choose a setting and give its values, or leave both empty.")
        elif values and len(values) == 1:
            self.add_error("values", "Give two or more values, with spaces between them.")
        elif key and values:
            try:
                for value in values:
                    self.settings.model.parse({key: value})
            except InputError as error:
                self.add_error("values", str(error))
        return self.cleaned_data


def _in_order(values: Sequence[str]) -> list[str]:
    """Each once, with 7 before 14."""
    return sorted(set(values) - {""}, key=lambda value: (value.isdecimal() * len(value), value))


def _field(name: str, schema: dict[str, Any], given: Any, columns: list[str]) -> forms.Field:
    kind, default = schema.get("anyOf", [schema])[0], schema.get("default")
    common = {
        "label": schema["title"],
        "help_text": schema["description"],
        "initial": default if given is None else given,
        "required": False,
    }
    if kind.get("type") == "array":
        return ListField(numbers=kind["items"].get("type") != "string", **common)
    if schema.get("picks") == "column":
        blanks = BLANKS.get(name, {"": "none"})
        return forms.ChoiceField(choices=blanks | {each: each for each in columns}, **common)
    if "picks" in schema:
        listed = {
            "list": f"id_{name}_options",
            "autocomplete": "off",
            "placeholder": "choose or type",
        }
        return forms.CharField(widget=forms.TextInput(listed), **common)
    if "enum" in kind:
        choices = [(choice, choice) for choice in kind["enum"]]
        blank = [("", FROM_THE_DATA)] if default is None else []
        return forms.ChoiceField(choices=blank + choices, **common)
    if kind["type"] == "boolean":
        return forms.BooleanField(**common)
    if kind["type"] == "string":
        return forms.CharField(**common)
    attributes = {
        "inputmode": "decimal",
        "placeholder": FROM_THE_DATA if default is None else default,
    }
    return NumberField(widget=forms.TextInput(attributes), **common)


def _at(values: Any, place: Place) -> Any:
    return reduce(lambda within, part: (within or {}).get(part), place, values)


def _put(values: dict[str, Any], place: Place, value: Any) -> None:
    for part in place[:-1]:
        values = values.setdefault(part, {})
    values[place[-1]] = value


def _suggestion(resolved: dict[str, Any], place: Place, *, typed: bool) -> str:
    if typed:
        return "Empty this field to take the suggestion."
    words = setting_in_words(resolved, place)
    return words and f"Suggested: {words}"


def setting_in_words(resolved: dict[str, Any], place: Place) -> str:
    """One resolved setting. Where it was resolved per object and they differ, all of them."""
    each = {
        name: value_in_words(values[place[0]])
        for name, values in resolved.get(PER_OBJECT, {}).items()
        if values.get(place[0]) is not None
    }
    if len(set(each.values())) > 1 or 0 < len(each) < len(resolved.get(PER_OBJECT, {})):
        return ", ".join(f"{words} for {name}" for name, words in each.items())
    value = next(iter(each.values()), _at(resolved, place))
    return "" if value is None else value_in_words(value)


def settings_in_words(model: type[Settings], values: dict[str, Any]) -> dict[str, str]:
    """The settings that have a value, by their titles."""
    titled = {
        str(each.title): setting_in_words(values, (key,))
        for key, each in model.model_fields.items()
        if key != PER_OBJECT
    }
    return {title: words for title, words in titled.items() if words}
