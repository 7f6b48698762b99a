"""Dates, times and durations, to and from R's Date, POSIXct and difftime."""

from contextlib import suppress
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from omiparity.adapters.r.wire import WithAttributes, text_attribute
from omiparity.adapters.r.worker import PYTHON_TYPE, Wire
from omiparity.core.arrays import Floats

CLASSES = {"Date", "POSIXct", "difftime"}
_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
_MOST_SECONDS = 9e12  # what 64 bits of microseconds hold


def as_r_time(values: Any) -> WithAttributes:
    """An array of numpy's or pandas' times as R's numbers and attributes."""
    zone = getattr(values.dtype, "tz", None)
    array = np.asarray(values if zone is None else values.tz_convert(None))
    spans = array - np.datetime64(0, "D") if array.dtype.kind == "M" else array
    missing = np.isnat(spans)
    spans = np.where(missing, np.timedelta64(0, "D"), spans)
    days, rest = np.divmod(spans, np.timedelta64(1, "D"))
    is_whole_days = zone is None and not rest.astype(np.int64).any()
    whole, fraction = np.divmod(spans, np.timedelta64(1, "s"))
    seconds = whole + fraction / np.timedelta64(1, "s")
    numbers = np.where(missing, np.nan, days if is_whole_days else seconds)
    if array.dtype.kind == "m":
        units = "days" if is_whole_days else "secs"
        return WithAttributes(numbers, {"class": "difftime", "units": units})
    if is_whole_days:
        return WithAttributes(numbers, {"class": "Date"})
    name = getattr(zone, "key", None) or getattr(zone, "zone", None) or "UTC"
    attributes = {"class": ["POSIXct", "POSIXt"], "tzone": name}
    return WithAttributes(numbers, attributes | ({PYTHON_TYPE: "naive"} if zone is None else {}))


def from_r_time(numbers: Floats, wire: Wire) -> Any:
    """The times that R's `numbers` stand for, to the microsecond. Infinite ones stay numbers."""
    classes = text_attribute(wire, "class")
    (unit,) = text_attribute(wire, "units") or ["days" if "Date" in classes else "secs"]
    missing = np.isnan(numbers)
    known = np.where(missing, 0, numbers)
    if (np.abs(known) > _MOST_SECONDS / _SECONDS[unit]).any():
        return numbers
    fraction, whole = np.modf(known)
    factor = _SECONDS[unit] * 10**6
    ticks = whole.astype(np.int64) * factor + np.rint(fraction * factor).astype(np.int64)
    ticks[missing] = np.iinfo(np.int64).min
    if "difftime" in classes:
        return ticks.view("m8[us]")
    times = ticks.view("M8[us]")
    if "Date" in classes:
        return times if (ticks[~missing] % factor).any() else times.astype("M8[D]")
    if "naive" in text_attribute(wire, PYTHON_TYPE):
        return times
    zone = ZoneInfo("UTC")
    with suppress(IndexError, ValueError, ZoneInfoNotFoundError):  # the instant is the same
        zone = ZoneInfo(text_attribute(wire, "tzone")[0] or "UTC")
    return pd.DatetimeIndex(times).tz_localize("UTC").tz_convert(zone).array
