"""``omiparity timesvector``: the original program's flags and tables."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from omiparity.cli._options import (
    EXISTING_FILE,
    FOLDER,
    json_option,
    read_option,
    set_option,
    value_of,
)
from omiparity.cli._output import print_json, print_table, say
from omiparity.core.errors import InputError, listing

if TYPE_CHECKING:
    import pandas as pd

_SUMMARY = "timesvector.json"


@click.command()
@click.option("-g", "genes", type=EXISTING_FILE, required=True, help="Genes × condition_time.")
@click.option("-c", "conditions", type=int, help="The number of conditions, as a check.")
@click.option("-t", "times", type=int, help="The number of time points, as a check.")
@click.option("-d", "data_type", type=click.Choice(["m", "n"]), help="Microarray or sequencing.")
@click.option("-k", metavar="K|auto", help="Clusters. By default the authors' formula.")
@click.option("-o", "--out", type=FOLDER, required=True, help="A new or empty folder.")
@click.option("--rules", type=click.Choice(["corrected", "original"]), default="corrected")
@click.option("--clusters", type=EXISTING_FILE, help="Classify this partition.")
@click.option("--seed", type=int, default=1, show_default=True, help="As in set.seed.")
@click.option("--plots/--no-plots", default=True, help="Whether to draw the clusters' profiles.")
@read_option("decimal=','")
@set_option
@json_option
def command(
    genes: Path,
    out: Path,
    clusters: Path | None,
    seed: int,
    plots: bool,
    read: dict[str, Any],
    params: dict[str, Any],
    as_json: bool,
    **flags: Any,
) -> None:
    """Cluster gene × condition × time data, and classify the clusters.

    DEP: the conditions differ. ODEP: one differs from the rest. SEP: all change alike.
    NEP: none of these.
    """
    from omiparity.adapters.fitting import fit
    from omiparity.cli._timesvector_files import summary_of, tables_of
    from omiparity.core.files import write_json, write_whole
    from omiparity.datasets import read_matrix

    if out.is_dir() and any(out.iterdir()):
        raise InputError(f"{out} is not empty. Name a new folder, so that no runs are mixed.")
    x = read_matrix(genes, **{"samples": "rows", "tissue": "all"} | read)
    say("\n".join(x.attrs["notes"]))
    flags["k"] = flags["k"] and value_of(flags["k"])
    params = {name: value for name, value in flags.items() if value is not None} | params
    if clusters is not None:
        params["clusters"] = _partition(clusters, x.index)
    found = fit("py:timesvector", x, **{"seed": seed} | params)
    for warning in found.warnings:
        say(f"Warning: {warning}")
    for name, text in tables_of(found).items():
        write_whole(out / name, text)
    summary = summary_of(found)
    write_json(out / _SUMMARY, summary)
    if plots:
        from omiparity.reports.figures.profiles import profile_details, profile_figures

        for figure in profile_figures(profile_details(found.values)):
            write_whole(out / "plots" / f"{figure.name}.pdf", figure.pdf())
    if as_json:
        print_json(summary)
        return
    counts = ([kind, one["clusters"], one["genes"]] for kind, one in summary["types"].items())
    print_table(["Type", "Clusters", "Genes"], counts)
    click.echo(
        "K = {k}; {rescued:,} genes rescued; tightness {tightness:.3g}; "
        "weighted silhouette {weighted_silhouette:.3g}".format_map(summary)
    )


def _partition(path: Path, genes: "pd.Index[Any]") -> Any:
    from omiparity.datasets import read_labels

    labels = read_labels(path, tissue="all")
    for some, cause in (
        (genes.difference(labels.index), "have no cluster"),
        (labels.index.difference(genes), "have a cluster but no expression"),
    ):
        if len(some):
            raise InputError(f"{path}: {len(some):,} genes {cause}: {listing(some)}.")
    return labels[genes].to_numpy()
