"""The distinct cells of a table, so that each is interpreted once however often it occurs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from omiparity.core.arrays import Floats
from omiparity.datasets.cells import Notation

Codes = NDArray[np.int32]
Mask = NDArray[np.bool_]


@dataclass
class Texts:
    """An Arrow `array` of strings. A cell's code is its position here."""

    array: Any
    notation: Notation

    @cached_property
    def strings(self) -> NDArray[Any]:
        strings: NDArray[Any] = self.array.to_numpy(zero_copy_only=False)
        return strings

    def matching(self, pattern: str) -> Mask:
        """Which hold a match of `pattern`, in any letter case."""
        found = pc.match_substring_regex(self.array, pattern, ignore_case=True)
        return np.asarray(found.to_numpy(zero_copy_only=False))

    @cached_property
    def _parsed(self) -> tuple[Floats, Mask]:
        notation, n = self.notation, len(self.array)
        numbers, is_word = np.full(n, np.nan), np.zeros(n, bool)
        plain = self.matching(rf"^-?[0-9]+(\{notation.decimal}[0-9]+)?(e[-+]?[0-9]{{1,2}})?$")
        digits = self.array.filter(pa.array(plain))
        if notation.decimal == ",":
            digits = pc.replace_substring(digits, ",", ".")
        numbers[plain] = digits.cast(pa.float64())
        others = [notation.number(text) for text in self.array.filter(pa.array(~plain)).to_pylist()]
        numbers[~plain] = np.array(others, dtype=np.float64)
        is_word[~plain] = [number is None for number in others]
        if notation.codes:
            numbers[np.isin(numbers, list(notation.codes))] = np.nan
        return numbers, is_word

    @property
    def numbers(self) -> Floats:
        """The value of each, or NaN."""
        return self._parsed[0]

    @property
    def is_word(self) -> Mask:
        """Which are neither a number nor a way to write a missing value."""
        return self._parsed[1]

    @cached_property
    def is_missing(self) -> Mask:
        return np.isnan(self.numbers) & ~self.is_word

    @cached_property
    def known(self) -> Any:
        """As pandas' strings, in which each way to write a missing value is missing."""
        return pd.Series(np.where(self.is_missing, np.array(None), self.strings)).array


def encode(columns: Sequence[Any]) -> tuple[Codes, Any]:
    """The rows × columns codes of equally long Arrow string arrays, and their distinct cells."""
    encoded = pa.concat_arrays(columns).dictionary_encode()
    codes = encoded.indices.to_numpy().reshape(len(columns), -1).T
    trimmed = pc.utf8_trim_whitespace(encoded.dictionary)
    if trimmed.equals(encoded.dictionary):
        return codes, trimmed
    merged = trimmed.dictionary_encode()
    return merged.indices.to_numpy()[codes], merged.dictionary


def encode_rows(rows: Sequence[Sequence[str]], width: int) -> tuple[Codes, Any]:
    codes, distinct = encode([pa.array([cell for row in rows for cell in row], pa.large_string())])
    return codes.reshape(len(rows), width), distinct
