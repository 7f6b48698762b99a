"""Figures as PDF and SVG, and tables as CSV and LaTeX, for a paper."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from pylatexenc.latexencode import unicode_to_latex

from omiparity.core.errors import InputError
from omiparity.core.files import csv_text, write_whole
from omiparity.core.results import Results
from omiparity.reports.figures.overview import overview_figures
from omiparity.reports.figures.result import result_figures
from omiparity.reports.table import Table
from omiparity.reports.tables import all_tables

_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[landscape,margin=15mm]{geometry}
\usepackage{amsmath,amssymb,booktabs,longtable,textcomp}
\begin{document}
\footnotesize
"""


def export(results: Results, folder: Path, rows: Sequence[int] = ()) -> list[Path]:
    """Write the overview, and the figures of the results in `rows` (numbered from 1)."""
    figures = [figure for section in overview_figures(results).values() for figure in section]
    for row in rows:
        if not 1 <= row <= len(results.records):
            raise InputError(
                f"There is no result {row}: they run from 1 to {len(results.records)}."
            )
        figures += result_figures(results.records[row - 1], f"result-{row}")
    files: dict[str, str | bytes] = {}
    for figure in figures:
        files |= {f"{figure.name}.svg": figure.svg, f"{figure.name}.pdf": figure.pdf()}
    tables = all_tables(results)
    for name, table in tables.items():
        files |= {f"{name}.csv": csv_text(table.with_limits()), f"{name}.tex": latex(table)}
    inputs = "".join(f"\\input{{{name}}}\n" for name in tables)
    files["all-tables.tex"] = f"{_PREAMBLE}{inputs}\\end{{document}}\n"
    for name, content in files.items():
        write_whole(folder / name, content)
    return [folder / name for name in files]


def latex(table: Table) -> str:
    """A ``longtable`` with ``booktabs`` rules."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(_latex_text, cells)) + r" \\"

    alignment = "".join("r" if header in table.forms else "l" for header in table.headers)
    lines = [
        rf"\begin{{longtable}}{{{alignment}}}",
        rf"\caption{_latex_text(table.title)} \\",
        r"\toprule",
        line(table.headers),
        r"\midrule \endhead",
        *map(line, table.texts()),
        r"\bottomrule",
        r"\end{longtable}",
    ]
    return "\n".join(lines) + "\n"


@lru_cache(maxsize=4096)  # cells repeat
def _latex_text(text: str) -> str:
    # The braces keep a leading [ or * from being read as an option of the line break before it.
    encoded = unicode_to_latex(
        " ".join(text.split()),
        replacement_latex_protection="braces-all",
        unknown_char_policy="unihex",
        unknown_char_warning=False,
    )
    return f"{{{encoded}}}"
