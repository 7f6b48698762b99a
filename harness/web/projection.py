"""A result's coordinates, as a table and as a figure in two or three dimensions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from omiparity.core.plain import plain
from omiparity.core.results import Record
from omiparity.reports.figures.drawing import PALETTE, STYLE, Spec, mark, name, number

_SIDE = 460  # pixels
_MOST_POINTS = 5000
_MISSING = "#cccccc"


def coordinates(record: Record, components: Mapping[str, Sequence[float]]) -> pd.DataFrame:
    """The method's own projection, or else the data's principal components. It may be empty."""
    ids = record.ids or []
    if record.embedding:
        table, prefix = pd.DataFrame(np.array(record.embedding, float), ids), "axis"
    else:
        known = {one: components[one] for one in ids if one in components}
        table, prefix = pd.DataFrame(list(known.values()), list(known), dtype=float), "PC"
    return table.rename(columns=lambda place: f"{prefix}{place + 1}")


def figure(axes: pd.DataFrame, dims: int, title: str, colours: Mapping[str, Any]) -> Spec:
    """A Vega-Lite figure. Users' text is only ever a value or a title in it."""
    shown = axes.iloc[:, :dims]
    shown = shown.iloc[np.flatnonzero(np.isfinite(shown.to_numpy()).all(axis=1))]
    shown = shown.iloc[np.linspace(0, len(shown) - 1, min(len(shown), _MOST_POINTS)).astype(int)]
    titles = [*map(str, shown.columns), "", ""]
    values = np.pad(shown.to_numpy(), ((0, 0), (0, 3 - shown.shape[1])))
    if dims == 3:
        values = values - values.mean(axis=0)
        values /= np.linalg.norm(values, axis=1).max(initial=0) or 1
    points = [
        {"sample": sample, "label": colours.get(sample), "x": x, "y": y, "z": z}
        for sample, (x, y, z) in zip(shown.index, values.tolist(), strict=True)
    ]
    look = {"filled": True, "size": 55, "opacity": 0.85, "invalid": None}
    shared = {"tooltip": [name("sample", "Sample"), name("label", "Label")]}
    shared |= _colouring(title, [point["label"] for point in points])
    if dims == 3:
        drawn = _turnable(titles[:3], mark("point", look, **shared))
    else:
        x, y = (number(axis, titles[at], scale={"zero": False}) for at, axis in enumerate("xy"))
        drawn = mark("point", look, x=x, y=y, **shared)
    counted = f"{len(shown):,}" + (f" of {len(axes):,}" if len(shown) < len(axes) else "")
    frame = {"width": _SIDE, "height": _SIDE, "title": f"{counted} samples", "config": STYLE}
    spec: Spec = plain(drawn | frame | {"data": {"values": points}})
    return spec


def _colouring(title: str, labels: Sequence[Any]) -> dict[str, Any]:
    levels = sorted(set(labels) - {None}, key=lambda level: (isinstance(level, str), level))
    missing = {"condition": {"test": "!isValid(datum.label)", "value": _MISSING}}
    if len(levels) > len(PALETTE) and all(isinstance(level, float) for level in levels):
        return {"color": number("label", title, scale={"scheme": "viridis"}) | missing}
    scale = {"domain": levels} | ({"scheme": "tableau20"} if len(levels) > len(PALETTE) else {})
    return {"color": name("label", title, scale=scale) | missing}


def _turnable(titles: Sequence[str], points: Spec) -> Spec:
    """An orthographic view of the unit ball, with sliders for its two angles."""
    turned = [
        {"calculate": "datum.x * cos(turn * PI / 180) - datum.y * sin(turn * PI / 180)", "as": "u"},
        {"calculate": "datum.x * sin(turn * PI / 180) + datum.y * cos(turn * PI / 180)", "as": "w"},
        {"calculate": "datum.z * cos(tilt * PI / 180) + datum.w * sin(tilt * PI / 180)", "as": "v"},
    ]
    placed = {
        channel: number(field, axis=None, scale={"domain": [-1.1, 1.1], "nice": False})
        for channel, field in (("x", "u"), ("y", "v"))
    }
    ends = [
        {"axis": title, "text": title * (side > 0)} | dict.fromkeys("xyz", 0) | {along: side}
        for title, along in zip(titles, "xyz", strict=True)
        for side in (-1, 1)
    ]
    axes = {"data": {"values": ends}, "transform": turned}
    return {
        "params": [_slider("turn", 30, 180), _slider("tilt", 20, 90)],
        "layer": [
            axes | mark("line", {"color": "#aaa", "strokeWidth": 1}, detail=name("axis"), **placed),
            axes | mark("text", {"color": "#555", "dy": -8}, text=name("text"), **placed),
            points | {"transform": turned, "encoding": points["encoding"] | placed},
        ],
    }


def _slider(angle: str, start: int, most: int) -> Spec:
    bound = {"input": "range", "min": -most, "max": most, "step": 1, "name": f"{angle.title()} "}
    return {"name": angle, "value": start, "bind": bound}
