"""``omiparity report``: the report and a paper's files, from stored results."""

from pathlib import Path

import click

from omiparity.cli._options import json_option
from omiparity.cli._output import print_json


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--export", "exporting", is_flag=True, help="Also write PDF, SVG, CSV and LaTeX.")
@click.option(
    "--result",
    "rows",
    type=int,
    multiple=True,
    metavar="N",
    help="Also export the figures of row N of scores.csv. May be repeated.",
)
@json_option
def command(folder: Path, exporting: bool, rows: tuple[int, ...], as_json: bool) -> None:
    """Rebuild the report of the results in FOLDER. Exports go to FOLDER/export."""
    from omiparity.core.results import read_results
    from omiparity.reports.export import export
    from omiparity.reports.page import write_report

    results = read_results(folder)
    written = export(results, folder / "export", rows) if exporting or rows else []
    write_report(results, folder / "report.html")
    written.insert(0, folder / "report.html")
    if as_json:
        print_json({"files": written})
    else:
        click.echo("\n".join(map(str, written)))
