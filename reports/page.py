"""``report.html``: one file that works offline."""

import gzip
from base64 import b64encode
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic_core import to_json

from omiparity.core.files import write_whole
from omiparity.core.results import Record, Results, Status
from omiparity.reports import tables
from omiparity.reports.figures.drawing import STYLE, browser_script
from omiparity.reports.figures.overview import overview_figures
from omiparity.reports.figures.result import TEMPLATES, result_data, result_figures
from omiparity.reports.headlines import headlines
from omiparity.reports.methods_paragraph import methods_paragraph
from omiparity.reports.wording import SURVIVAL

_MOST_LISTED = 20  # failures, and explanations for each port; the rest open from the table


def write_report(results: Results, path: Path) -> None:
    pages = Environment(
        loader=PackageLoader("omiparity.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    first = _first_shown(results)
    differences = {
        port: [record for record, parity in runs if not parity.passed]
        for port, runs in tables.parity_by_port(results).items()
    }
    everything = {
        "style": STYLE,
        "templates": TEMPLATES,
        "results": [_details(record) for record in results.records],
    }
    packed = gzip.compress(to_json(everything), 5, mtime=0)
    page = pages.get_template("page.html").render(
        manifest=results.manifest,
        findings=headlines(results),
        tables=tables.all_tables(results),
        figures=overview_figures(results),
        first=first,
        first_details=_details(results.records[first]),
        first_figures=result_figures(results.records[first], "first"),
        differences={port: records for port, records in differences.items() if records},
        failures=[one for one in results.records if one.status != Status.OK or one.problems],
        most_listed=_MOST_LISTED,
        methods=methods_paragraph(results),
        packed=b64encode(packed).decode(),
        vega=browser_script(),
    )
    write_whole(path, page)


def _first_shown(results: Results) -> int:
    def merit(place: int) -> tuple[bool, float]:
        record = results.records[place]
        return record.status != Status.OK, record.scores.get(SURVIVAL) or 1.0

    return min(range(len(results.records)), key=merit)


def _details(record: Record) -> dict[str, Any]:
    notes = [record.message, *record.problems, *record.warnings, record.scores.get("notes")]
    if parity := record.parity:
        notes.append(f"Against {parity.reference}: {parity.verdict}.\n{parity.explanation}".strip())
    for score, what in (("logrank", "survival"), ("clinical", "clinical")):
        if left_out := record.scores.get(f"{score}_left_out"):
            notes.append(f"Samples without {what} data, left out of that score: {left_out}.")
    skipped = [row for row in record.details.get("enrichment", ()) if row["skipped"]]
    notes += [f"Not tested: {row['variable']} ({row['skipped']})." for row in skipped]
    return {
        "title": f"{record.title} on {record.place}",
        "figures": result_data(record),
        "tables": tables.result_tables(record),
        "notes": list(filter(None, notes)),
    }
