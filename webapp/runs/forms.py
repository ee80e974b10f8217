"""Forms derived from settings models. The model validates; an empty field keeps its default."""

import re
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

from django import forms
from pydantic import ValidationError

from compute.preparation.settings import ObjectSettings, Settings
from webapp.wording import value_in_words

PER_OBJECT = "objects"
FROM_THE_DATA = "automatic"
Place = tuple[str, ...]
"""Where a value lies in the settings: (field,) or ("objects", object, field)."""


class NumberField(forms.CharField):
    """Text, because a browser's number input silently drops a decimal comma."""

    def to_python(self, value: Any) -> str:
        typed = super().to_python(value) or ""
        if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", typed):
            raise forms.ValidationError("That comma is ambiguous. Leave it out, or use a point.")
        return typed.replace(",", ".")


class SettingsForm(forms.Form):
    def __init__(
        self,
        model: type[Settings],
        data: Any = None,
        *,
        given: dict[str, Any] | None = None,
        objects: Sequence[str] = (),
    ) -> None:
        super().__init__(data, label_suffix="")
        self.model, self.given = model, given or {}
        self.places: dict[str, Place] = {}
        self.schemas: dict[str, dict[str, Any]] = {}
        self._add(model, "", ())
        if PER_OBJECT in model.model_fields and len(objects) > 1:
            for number, name in enumerate(objects):
                self._add(ObjectSettings, f"object{number}-", (PER_OBJECT, name))

    def _add(self, model: type[Settings], prefix: str, within: Place) -> None:
        for key, schema in model.model_json_schema()["properties"].items():
            if key != PER_OBJECT:
                name = prefix + key
                self.places[name], self.schemas[name] = (*within, key), schema
                self.fields[name] = _field(schema, _at(self.given, self.places[name]))

    def clean(self) -> dict[str, Any]:
        self.given = {}
        for name, value in self.cleaned_data.items():
            default = self.schemas[name].get("default")
            if value != "" and str(value) != str(default):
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
            if self.schemas[name].get("default") is None
        }

    @property
    def advanced_in_use(self) -> bool:
        return any(
            not entry["basic"] and (entry["field"].errors or _at(self.given, place) is not None)
            for entry, place in zip(self.entries(), self.places.values(), strict=True)
        )


def _field(schema: dict[str, Any], given: Any) -> forms.Field:
    kind, default = schema.get("anyOf", [schema])[0], schema.get("default")
    common = {
        "label": schema["title"],
        "help_text": schema["description"],
        "initial": default if given is None else given,
        "required": False,
    }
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
        str(field.title): setting_in_words(values, (key,))
        for key, field in model.model_fields.items()
        if key != PER_OBJECT
    }
    return {title: words for title, words in titled.items() if words}
