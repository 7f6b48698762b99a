"""``omiparity timesvector``: the original program's flags and tables."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from omiparity.cli._options import (
    EXISTING_FILE,
    FOLDER,
    _value,
    json_option,
    read_option,
    set_option,
)
from omiparity.cli._output import print_json, print_table, say
from omiparity.core.errors import InputError, listing

if TYPE_CHECKING:
    import pandas as pd

    from omiparity.core.fit import Fit

_FILES_OF = {"DEP": ("DEP", "ODEP"), "SEP": ("SEP",), "NEP": ("NEP",)}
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
    from omiparity.core.files import write_json, write_whole
    from omiparity.datasets import read_matrix

    if out.is_dir() and any(out.iterdir()):
        raise InputError(f"{out} is not empty. Name a new folder, so that no runs are mixed.")
    x = read_matrix(genes, **{"samples": "rows", "tissue": "all"} | read)
    say("\n".join(x.attrs["notes"]))
    flags["k"] = flags["k"] and _value(flags["k"])
    params = {name: value for name, value in flags.items() if value is not None} | params
    if clusters is not None:
        params["clusters"] = _partition(clusters, x.index)
    found = fit("py:timesvector", x, **{"seed": seed} | params)
    for warning in found.warnings:
        say(f"Warning: {warning}")
    for name, text in _tables(found).items():
        write_whole(out / name, text)
    summary = _summary(found)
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


def _summary(found: "Fit") -> dict[str, Any]:
    values = found.values
    names: tuple[str, ...] = ("k", "tightness", "weighted_silhouette", "conditions", "times")
    names += ("k_tried", "k_silhouette") * ("k_tried" in values)
    types = {
        kind: {
            "clusters": (values["cluster_type"] == kind).sum(),
            "genes": (values["gene_type"] == kind).sum(),
        }
        for kinds in _FILES_OF.values()
        for kind in kinds
    }
    return {name: values[name] for name in names} | {
        "types": types,
        "rescued": (found.labels != values["before_rescue"]).sum(),
        "seed": found.seed,
        "params": {**found.params, "clusters": found.params["clusters"] is not None},
    }


def _tables(found: "Fit") -> dict[str, str]:
    import pandas as pd

    from omiparity.core.files import csv_text

    def tabs(table: pd.DataFrame, index: bool = False, **options: Any) -> str:
        return str(table.to_csv(sep="\t", lineterminator="\n", index=index, **options))

    def as_r_writes(table: pd.DataFrame) -> str:
        return tabs(table, index=True, index_label=False)

    values = found.values
    prefixed = {name: one for name, one in values.items() if name.startswith("cluster_")}
    clusters = pd.DataFrame(prefixed).rename(columns=lambda name: name.removeprefix("cluster_"))
    genes = pd.DataFrame({"GeneID": found.ids, "Clid": found.labels, "Type": values["gene_type"]})
    columns = [f"{one}_{time}" for one in values["conditions"] for time in values["times"]]
    before = pd.DataFrame({"x": values["before_rescue"]}, genes["GeneID"])
    prototypes = pd.DataFrame(values["prototypes"], clusters["id"], columns)
    files = {
        f"K{values['k']}.cluster": as_r_writes(before),
        f"K{values['k']}.prototype": as_r_writes(prototypes),
        "clusters.csv": csv_text(clusters),
    }
    headers = {"id": "Clid", "type": "Type", "size": "GeneCount"}
    if "mi" in clusters:
        rows = zip(clusters["id"], clusters["mi"], clusters["mi_pvalue"], strict=True)
        files["mi_result.txt"] = "".join(f"1\t{one}\t\t{mi}\t{p}\n" for one, mi, p in rows)
        headers["pvalue"] = "P-value"
    else:
        headers |= {"adjusted": "P-value"} if "adjusted" in clusters else {"score": "Score"}
        headers["odd_condition"] = "OddCondition"
    listed = clusters[list(headers)].rename(columns=headers)
    digits = "%.4f" if "mi" in clusters else "%.4g"
    for name, kinds in _FILES_OF.items():
        files[f"{name}_clusters.dat"] = tabs(
            listed[listed["Type"].isin(kinds)], float_format=digits
        )
        chosen = genes[genes["Type"].isin(kinds)]
        files[f"{name}_genes.dat"] = tabs(chosen.sort_values("Clid", kind="stable"))
    return files
