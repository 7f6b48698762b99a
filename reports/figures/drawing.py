"""The look that all figures share, and their conversion to SVG and PDF."""

import re
from dataclasses import dataclass
from typing import Any

import vl_convert

from omiparity.core.plain import plain

Spec = dict[str, Any]

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
STYLE = {
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "aria": False,
    "padding": 16,  # room for a font that is wider than the one that was measured
    "range": {"category": PALETTE},
    "mark": {"color": PALETTE[0], "aria": False},
    "view": {"stroke": None},
    "title": {"anchor": "start", "fontSize": 13, "subtitleColor": "#555"},
    "axis": {
        "labelFontSize": 11,
        "titleFontWeight": "normal",
        "gridColor": "#eee",
        "labelLimit": 240,
    },
    "legend": {"titleFontWeight": "normal", "labelFontSize": 11, "symbolOpacity": 1},
}


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    spec: Spec

    def svg(self) -> str:
        return vl_convert.vegalite_to_svg(self._complete(), allowed_base_urls=[])

    def inline_svg(self) -> str:
        """For a page that holds several, whose identifiers must differ."""
        numbers: dict[str, int] = {}

        def renamed(found: re.Match[str]) -> str:
            return f"{found[1]}{self.name}-{numbers.setdefault(found[2], len(numbers))}"

        return re.sub(r'(<\w+ id="|="url\(#)(\w+)', renamed, self.svg())

    def pdf(self) -> bytes:
        return vl_convert.vegalite_to_pdf(self._complete(), allowed_base_urls=[])

    def _complete(self) -> Spec:
        spec: Spec = plain(self.spec | {"config": STYLE})
        return spec


def number(field: str, title: str | None = None, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, **more}


def name(field: str, title: str | None = None, **more: Any) -> Spec:
    """Names stay in the order of the data."""
    return {"field": field, "type": "nominal", "title": title, "sort": None, **more}


def mark(kind: str, look: Spec | None = None, **encoding: Any) -> Spec:
    return {"mark": {"type": kind, **(look or {})}, "encoding": encoding}


def browser_script() -> str:
    """Vega, Vega-Lite and Vega-Embed as one script that loads nothing."""
    return vl_convert.javascript_bundle()  # type: ignore[call-arg]  # its stub lacks the default
