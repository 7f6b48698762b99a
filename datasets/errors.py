"""The error that reading a data set raises, with fields that say what it is about."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from omiparity.core.errors import InputError


class Part(NamedTuple):
    """A part of a data set: the key that declares it and, for a view, the view's name."""

    key: str
    view: str | None = None

    def __str__(self) -> str:
        return self.key if self.view is None else f"view {self.view!r}"


class ReadError(InputError):
    """A source cannot be read as it was declared.

    Attributes
    ----------
    origin : str
        The source's name, such as a path. The message starts with it.
    part : Part or None
        What the source was to be in a data set.
    """

    def __init__(self, text: str, *, part: Part | None = None) -> None:
        super().__init__(text)
        self.text = text
        self.origin = ""
        self.part = part

    def __str__(self) -> str:
        return f"{self.origin}: {self.text}" if self.origin else self.text


@contextmanager
def naming(origin: str, part: Part | None = None) -> Iterator[None]:
    """Say in any ``InputError`` which source it is about."""
    try:
        yield
    except InputError as caught:
        error = caught if isinstance(caught, ReadError) else ReadError(str(caught))
        error.origin = f"{origin}: {error.origin}" if error.origin else origin
        error.part = error.part or part
        raise error from None
