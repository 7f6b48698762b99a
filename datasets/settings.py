"""The settings that settle how a file is read: the same in Python, commands and study files."""

import codecs
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    StrictBool,
    StrictInt,
    ValidationError,
    field_validator,
    model_validator,
)

from omiparity.core.errors import InputError, unknown_name

Axis = Literal["rows", "columns"]
_Item = TypeVar("_Item")


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


OneOrMore = Annotated[tuple[_Item, ...], BeforeValidator(_listed)]


class Settings(BaseModel):
    """A frozen table of settings that answers an unknown key with the nearest known one."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _keys_are_known(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                raise unknown_name("setting", key, cls.model_fields)
        return given

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Validate `given`, raising ``InputError``."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(str(part) for part in first["loc"] if str(part).isidentifier())
            cause = first["msg"].removeprefix("Value error, ")
            if first["type"] not in ("value_error", "missing"):
                cause = f"{cause}, not {first['input']!r}."
            raise InputError(f"{place}: {cause}" if place else cause) from None


class Reading(Settings):
    """How to read any table. ``docs/inputs.md`` describes each setting."""

    encoding: str = "utf-8-sig"
    sep: str | None = None
    decimal: Literal[".", ","] | None = None
    thousands: Literal[".", ",", " ", "'"] | None = None
    missing: OneOrMore[str] = ()
    skip: NonNegativeInt | None = None
    header: StrictBool | Literal["short"] | None = None
    sheet: StrictInt | str | None = None
    object: str | None = None
    id_column: Literal[False] | StrictInt | str | None = None
    drop_columns: OneOrMore[StrictInt | str] = ()
    drop_rows: OneOrMore[str] = ()
    tissue: Literal["tumour", "normal", "all"] | OneOrMore[int] = "tumour"
    repeats: Literal["error", "first", "drop"] = "error"

    @field_validator("encoding")
    @classmethod
    def _is_text_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except LookupError:
            raise ValueError(f"{name!r} is not a text encoding.") from None
        return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name

    @field_validator("sep")
    @classmethod
    def _is_one_character(cls, sep: str | None) -> str | None:
        sep = {"tab": "\t", "\\t": "\t", "space": " "}.get(sep or "", sep)
        if sep is not None and (len(sep) != 1 or sep in '"\r\n'):
            raise ValueError(f'give one character, "tab" or "space", not {sep!r}.')
        return sep

    @model_validator(mode="after")
    def _marks_differ(self) -> Self:
        if self.decimal and self.decimal == self.thousands:
            raise ValueError("decimal and thousands must differ.")
        return self


class MatrixReading(Reading):
    samples: Axis | None = None


class SurvivalReading(Reading):
    time: Annotated[OneOrMore[str], Field(max_length=2)] = ()
    event: str | None = None
    event_values: OneOrMore[StrictBool | str] = ()


class ClinicalReading(Reading):
    columns: OneOrMore[str] = ()
    text_columns: OneOrMore[str] = ()


class LabelReading(Reading):
    column: str | None = None
