"""The figures of one result.

Each is a template that all results share, and a little data. The page holds the templates once
and draws a result when it is opened.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import compress, count
from math import floor, inf, log10
from typing import Any

import numpy as np

from omiparity.core.results import Record
from omiparity.reports.figures import profiles
from omiparity.reports.figures.drawing import Figure, Spec, mark, name, number
from omiparity.reports.wording import pvalue_of

_MOST_CURVES = 16
_MOST_BRANCHES = 80
_MOST_POINTS = 600
_MARK_RESOLUTION = 300  # censoring marks closer than 1/300 of the axis would hide each other


def _unfolded(dataset: str, *columns: str) -> Spec:
    return {"data": {"name": dataset}, "transform": [{"flatten": list(columns)}]}


_CLUSTER = name("cluster", "Cluster")
_TIME_SCALE = {"domain": {"expr": "[0, end]"}, "nice": False}
_TIME = number("time", "Time", scale=_TIME_SCALE, axis={"values": {"expr": "ticks"}})
_ALIVE = number("alive", "Share alive", scale={"domain": [0, 1]})
_DASH = {"field": "dash", "legend": None, "scale": {"range": [[1, 0], [5, 3]]}}
_SIZE = {"width": 210, "height": 210}

TEMPLATES: dict[str, Spec] = {
    "survival": {
        "title": {"text": "Kaplan–Meier curves", "subtitle": {"expr": "remark"}},
        "spacing": 6,
        "vconcat": [
            {
                "width": 290,
                "height": 200,
                "layer": [
                    _unfolded("steps", "time", "alive")
                    | mark(
                        "line",
                        {"interpolate": "step-after"},
                        x=_TIME,
                        y=_ALIVE,
                        color=_CLUSTER,
                        strokeDash=_DASH,
                        order={"value": None},
                    ),
                    _unfolded("censored", "time", "alive")
                    | mark(
                        "point", {"shape": "M0,-1V1", "size": 40}, x=_TIME, y=_ALIVE, color=_CLUSTER
                    ),
                ],
            },
            _unfolded("at_risk", "time", "n")
            | {"width": 290, "height": {"step": 14}}
            | mark(
                "text",
                x=number("time", scale=_TIME_SCALE, axis=None),
                y=name(
                    "cluster", "At risk", axis={"domain": False, "ticks": False, "labelPadding": 20}
                ),
                text=number("n"),
                color=_CLUSTER,
            ),
        ],
    },
    "consensus": _SIZE
    | {
        "title": {"text": "Consensus of refits", "subtitle": {"expr": "remark"}},
        "data": {"name": "cells"},
        "transform": [
            {"flatten": ["percent"]},
            {"window": [{"op": "row_number", "as": "place"}]},
            {"calculate": "(datum.place - 1) % side", "as": "x"},
            {"calculate": "floor((datum.place - 1) / side)", "as": "y"},
        ],
    }
    | mark(
        "rect",
        x={"field": "x", "type": "ordinal", "axis": None},
        y={"field": "y", "type": "ordinal", "axis": None},
        color=number("percent", "Together, %", scale={"scheme": "blues", "domain": [0, 100]}),
    ),
    "dendrogram": _SIZE
    | {
        "title": {"text": "Dendrogram", "subtitle": {"expr": "remark"}},
        "layer": [
            _unfolded("branches", "x", "y", "x2", "y2")
            | mark(
                "rule",
                {"color": "#555"},
                x=number("x", axis=None, scale={"zero": False, "nice": False, "padding": 3}),
                y=number("y", "Height", scale={"zero": False}, axis={"grid": False}),
                x2={"field": "x2"},
                y2={"field": "y2"},
            ),
            _unfolded("tips", "x", "y")
            | mark(
                "square",
                {"size": 25, "opacity": 1},
                x=number("x"),
                y=number("y", "Height"),
                color=_CLUSTER,
            ),
        ],
    },
    "profiles": profiles.TEMPLATE,
    "embedding": _SIZE
    | {"title": {"text": "Embedding", "subtitle": {"expr": "remark"}}}
    | _unfolded("points", "x", "y")
    | mark(
        "point",
        {"filled": True, "size": 28},
        x=number("x", "Axis 1", scale={"zero": False}),
        y=number("y", "Axis 2", scale={"zero": False}),
        color=_CLUSTER,
        shape=_CLUSTER,
    ),
}


def result_figures(record: Record, prefix: str) -> list[Figure]:
    parts = result_data(record).items()
    return [Figure(f"{prefix}-{kind}", "", TEMPLATES[kind] | data) for kind, data in parts]


def result_data(record: Record) -> dict[str, Spec]:
    """For each template that applies, the keys that complete it."""
    found = {}
    if 0 < len(record.details.get("curves", ())) <= _MOST_CURVES:
        found["survival"] = _survival(record)
    if "consensus" in record.details:
        found["consensus"] = _consensus(record)
    if record.merge and record.height:
        found["dendrogram"] = _dendrogram(record)
    if record.embedding:
        found["embedding"] = _embedding(record)
    if "profiles" in record.details:
        found["profiles"] = profiles.profile_data(record.details["profiles"])
    return found


def _filled(datasets: Spec, **params: Any) -> Spec:
    named = [{"name": key, "value": value} for key, value in params.items()]
    return {"datasets": datasets, "params": named}


def _rounded(values: Any, scale: float, digits: int = 4) -> list[float]:
    """To `digits` digits of `scale`, which is finer than print and keeps the page small."""
    places = digits - 1 - floor(log10(scale)) if 0 < scale < inf else 0
    rounded = np.asarray(values, float).round(places)
    return list(rounded.astype(int).tolist() if places <= 0 and scale < 1e15 else rounded.tolist())


def _ticks(end: float) -> list[float]:
    power = 10.0 ** np.floor(np.log10(end / 6))
    step = next(power * factor for factor in (1, 2, 5, 10) if end / (power * factor) < 7)
    return [float(f"{step * place:.12g}") for place in range(int(end / step) + 1)]


def _survival(record: Record) -> Spec:
    curves = record.details["curves"]
    end = max(curve["time"][-1] for curve in curves) or 1.0
    ticks = _ticks(end)
    data: dict[str, list[Spec]] = {"steps": [], "censored": [], "at_risk": []}
    for place, curve in enumerate(curves):
        # Each curve starts from (0, 1), so its own places count from 1.
        time, alive = np.array([[0.0, *curve["time"]], [1.0, *curve["survival"]]])
        cluster = {"cluster": str(curve["cluster"]), "dash": place // 8}
        corners = [*compress(count(), [True, *curve["events"]]), -1]
        censored = 1 + np.array(curve["censored"]).nonzero()[0]
        spots = (time[censored] / end * _MARK_RESOLUTION).round()
        apart = censored[spots.searchsorted(spots) == np.arange(len(spots))]
        for part, chosen in (("steps", np.array(corners)), ("censored", apart)):
            steps = {"time": _rounded(time[chosen], end), "alive": _rounded(alive[chosen], 1)}
            data[part].append(cluster | steps)
        at_risk = [*curve["at_risk"], 0]
        n = [at_risk[bisect_left(curve["time"], tick)] for tick in ticks]
        data["at_risk"].append(cluster | {"time": ticks, "n": n})
    return _filled(data, end=end, ticks=ticks, remark=f"Log-rank {pvalue_of(record.scores)}")


def _consensus(record: Record) -> Spec:
    percent = record.details["consensus"]
    shown, n = len(percent), len(record.ids or ())
    remark = "Samples by cluster" if shown == n else f"{shown} of {n:,} samples, evenly by cluster"
    cells = [cell for row in percent for cell in row]
    return _filled({"cells": [{"percent": cells}]}, side=shown, remark=remark)


def _dendrogram(record: Record) -> Spec:
    merge, height = record.merge or [], record.height or []
    hidden = max(len(merge) + 1 - _MOST_BRANCHES, 0)
    tips = list(_tips(merge, hidden))
    lowest = min(height[hidden:])
    base = lowest - 0.05 * float(np.ptp(height[hidden:])) if hidden else min(lowest, 0.0)
    where = {node: (float(place), base) for place, node in enumerate(tips)}
    lines = []
    for step in range(hidden, len(merge)):
        (left, left_y), (right, right_y) = (where[node] for node in merge[step])
        top = height[step]
        lines += [(left, left_y, left, top), (left, top, right, top), (right, top, right, right_y)]
        where[step + 1] = (left + right) / 2, top
    x, y, x2, y2 = np.transpose(lines)
    span = float(np.ptp(y2))
    branches = {"x": _rounded(x, 100), "x2": _rounded(x2, 100)}
    branches |= {"y": _rounded(y, span), "y2": _rounded(y2, span)}
    # A tip that hides merges lies within one cluster only if the cut is above it.
    cut_shows = record.labels is not None and len(set(record.labels)) <= min(
        len(tips), _MOST_CURVES
    )
    rows = [_first_row(merge, node) for node in tips] if cut_shows else []
    points = _by_cluster(record, rows, np.arange(len(rows)), np.full(len(rows), base))
    remark = f"The last {len(merge) - hidden} of {len(merge):,} merges" if hidden else "All samples"
    return _filled({"branches": [branches], "tips": points}, remark=remark)


def _tips(merge: list[list[int]], hidden: int) -> Iterator[int]:
    pending = [len(merge)]
    while pending:
        node = pending.pop()
        if node <= hidden:
            yield node
        else:
            pending += merge[node - 1][::-1]


def _first_row(merge: list[list[int]], node: int) -> int:
    while node > 0:
        node = merge[node - 1][0]
    return -node - 1


def _embedding(record: Record) -> Spec:
    points = np.array([row[:2] for row in record.embedding or ()], float)
    points = np.pad(points, ((0, 0), (0, 2)))[:, :2]
    finite = np.flatnonzero(np.isfinite(points).all(axis=1))
    rows = finite[np.linspace(0, len(finite) - 1, min(len(finite), _MOST_POINTS)).astype(int)]
    remark = (
        "All samples" if len(rows) == len(points) else f"{len(rows)} of {len(points):,} samples"
    )
    return _filled({"points": _by_cluster(record, rows, *points[rows].T)}, remark=remark)


def _by_cluster(record: Record, rows: Any, x: Any, y: Any) -> list[Spec]:
    if len(rows) == 0:
        return []
    labels = np.array(record.labels)[rows] if record.labels else np.full(len(rows), "none")
    x, y = (np.array(_rounded(axis, np.ptp(axis) or abs(axis[0]) * 100, 3)) for axis in (x, y))
    return [
        {"cluster": str(one), "x": x[labels == one].tolist(), "y": y[labels == one].tolist()}
        for one in np.unique(labels)
    ]
