"""The report's tables, once for the page, the terminal, CSV and LaTeX."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from omiparity.core.results import ALL_VIEWS, Parity, Record, Results, Status, settings_text
from omiparity.core.verdict import Verdict
from omiparity.reports.columns import score_columns
from omiparity.reports.wording import SURVIVAL, shown

_ENRICHMENT = {
    "variable": ("Clinical variable", ""),
    "test": ("Test", ""),
    "n": ("Patients", ".0f"),
    "effect_size": ("Effect size", ".2f"),
    "pvalue": ("p", "p"),
    "pvalue_adjusted": ("Adjusted p", "p"),
    "enriched": ("Enriched", "yes"),
}
_CLUSTERS = {
    "cluster": ("Cluster", ""),
    "sizes": ("Patients", "d"),
    "observed": ("Deaths", ".4g"),
    "expected": ("Expected", ".1f"),
    "median": ("Median", "g"),
    "hazard_ratio": ("Hazard ratio", ".2f"),
    "hazard_ratio_low": ("from", ".2f"),
    "hazard_ratio_high": ("to", ".2f"),
    "jaccard": ("Stability", ".2f"),
}
_KINDS = {
    "id": ("Cluster", ""),
    "type": ("Type", ""),
    "odd_condition": ("Odd condition", ""),
    "size": ("Genes", "d"),
    "fold": ("Fold between conditions", ".2f"),
    "score": ("Score", ".2f"),
    "adjusted": ("Adjusted p", "p"),
    "tightness": ("Tightness", ".2g"),
}
_FUNCTIONS = {
    "cluster": ("Cluster", ""),
    "size": ("Annotated genes", ".0f"),
    "name": ("Best term", ""),
    "n": ("With it", ".0f"),
    "n_background": ("In all clusters", ".0f"),
    "pvalue": ("Raw p", "p"),
    "adjusted": ("Calibrated, adjusted p", "p"),
    "enriched": ("Enriched", "yes"),
}
_CONCEPTS = {
    "cluster": ("Cluster", ""),
    "n": ("Genes", "d"),
    "support": ("Support", ".2f"),
    "specificity": ("Specificity", ".2f"),
    "pvalue": ("Raw p (optimistic)", "p"),
    "calibrated": ("Calibrated p", "p"),
    "description": ("Concept", ""),
}


@dataclass(frozen=True)
class Table:
    """Exact values under their headers. `forms` says how each numeric column is written."""

    name: str
    title: str
    frame: pd.DataFrame
    forms: dict[str, str] = field(default_factory=dict)

    @cached_property
    def headers(self) -> list[str]:
        return list(self.frame.columns)

    def cells(self) -> Iterator[list[tuple[str, Any]]]:
        """Each row's texts, with the number behind those that have one."""
        forms = [self.forms.get(header) for header in self.headers]
        for row in self.frame.itertuples(index=False):
            yield [
                (shown(value, form or ""), None if form is None or pd.isna(value) else value)
                for value, form in zip(row, forms, strict=True)
            ]

    def without(self, *headers: str) -> "Table":
        return replace(self, frame=self.frame.drop(columns=list(headers), errors="ignore"))

    def texts(self) -> list[list[str]]:
        return [[text for text, _ in row] for row in self.cells()]


def _table(name: str, title: str, columns: dict[str, Any]) -> Table:
    """Numeric columns come as (values, form). Those without any value are left out."""
    forms = {header: one[1] for header, one in columns.items() if isinstance(one, tuple)}
    values = {header: one[0] if header in forms else one for header, one in columns.items()}
    return Table(name, title, pd.DataFrame(values).dropna(axis=1, how="all"), forms)


def _with_place(table: pd.DataFrame) -> pd.DataFrame:
    if table.empty:
        return table
    alone = table["dataset"] + " / " + table["view"]
    return table.assign(place=table["dataset"].where(table["view"] == ALL_VIEWS, alone))


def ranks_by_place(results: Results) -> pd.DataFrame:
    """Each method's value and rank on each score, where it was run."""
    ranks = _with_place(results.table("ranks"))
    return ranks if ranks.empty else ranks[ranks["n_runs"] > 0]


def leaderboard(results: Results) -> Table:
    runs = _with_place(results.scores)
    groups = runs.groupby(["place", "method"], sort=False)
    failed = groups["status"].agg(lambda status: (status != Status.OK).sum())
    index = failed.index
    columns: dict[str, Any] = {
        "Data set": pd.Series(index.get_level_values(0), index),
        "Method": pd.Series(index.get_level_values(1), index),
    }
    ranks, scores = ranks_by_place(results), score_columns(results)
    for score, rows in () if ranks.empty else ranks.groupby("score", sort=False):
        rows = rows.set_index(["place", "method"]).reindex(index)
        columns[scores[str(score)].title] = rows["value"], scores[str(score)].form
        if score == SURVIVAL:
            columns |= {"p from": (rows["low"], "p"), "p to": (rows["high"], "p")}
            columns["Best at"] = _best_settings(results).reindex(index)
    for name, one in scores.items():
        if one.better is None:
            columns[one.title] = groups[name].median(), one.form
    columns |= {"Seconds": (groups["seconds"].median(), "size"), "Runs": (groups.size(), "d")}
    columns["Failed"] = failed, "d"
    return _table("leaderboard", "Leaderboard", columns)


def _best_settings(results: Results) -> "pd.Series[Any]":
    """The parameters that most seeds found best for survival, where there was a choice."""
    searches = _with_place(results.table("searches"))
    searches = searches[searches["n_labelings"] > 1].dropna(subset="params")
    best = searches.groupby(["place", "method"])["params"].agg(lambda one: one.mode()[0])
    return best.map(lambda params: settings_text(json.loads(params)))


def mean_ranks(results: Results) -> Table:
    table = results.table("mean_ranks")
    columns: dict[str, Any] = {}
    if not table.empty and len(results.manifest["datasets"]) > 1:
        wide = table.pivot_table("mean_rank", "method", "score", sort=False)
        columns = {"Method": wide.index.to_series()}
        scores = score_columns(results)
        columns |= {scores[str(score)].title: (ranks, ".1f") for score, ranks in wide.items()}
    return _table("mean-ranks", "Mean ranks over data sets", columns)


def parity_by_port(results: Results) -> dict[tuple[str, str], list[tuple[Record, Parity]]]:
    ports = defaultdict(list)
    for record in results.records:
        if record.parity is not None:
            ports[record.method, record.parity.reference].append((record, record.parity))
    return ports


def parity(results: Results) -> Table:
    rows = []
    for (method, reference), runs in parity_by_port(results).items():
        counts = Counter(Verdict(one.verdict) for _, one in runs)
        verdicts = sorted(counts, key=lambda verdict: -verdict.severity)
        rows.append(
            {
                "Method": method,
                "Reference": reference,
                "Verdict": str(verdicts[0]),
                "Runs": ", ".join(f"{counts[verdict]} {verdict}" for verdict in verdicts),
                "Reference was": " and ".join(sorted({one.source for _, one in runs})),
                "Required": "yes" if any(one.required for _, one in runs) else "no",
            }
        )
    return Table("parity", "Parity with R", pd.DataFrame(rows))


def costs(results: Results) -> pd.DataFrame:
    """Medians for each method. Ratios are taken run by run."""
    rows = []
    for record in results.records:
        ours, theirs = record.cost, record.parity and record.parity.cost
        row = {"method": record.method, "seconds": ours.seconds, "megabytes": ours.peak_bytes}
        if theirs:
            row |= {"reference_seconds": theirs.seconds, "reference_megabytes": theirs.peak_bytes}
        rows.append(row)
    names = ["seconds", "megabytes", "reference_seconds", "reference_megabytes"]
    runs = pd.DataFrame(rows, columns=["method", *names]).set_index("method").astype(float)
    runs[["megabytes", "reference_megabytes"]] /= 1e6
    runs["speedup"] = runs["reference_seconds"] / runs["seconds"].where(runs["seconds"] > 0)
    return runs.groupby("method", sort=False).median().dropna(subset="seconds").reset_index()


def times(results: Results) -> Table:
    table = costs(results)
    headers = {
        "Seconds": "seconds",
        "Reference's seconds": "reference_seconds",
        "Times as fast": "speedup",
        "MB": "megabytes",
        "Reference's MB": "reference_megabytes",
    }
    columns = {header: (table[name], "size") for header, name in headers.items()}
    return _table("times", "Time and memory", {"Method": table["method"]} | columns)


def trees(results: Results) -> Table:
    pairs = _with_place(results.table("trees"))
    columns = {}
    if not pairs.empty:
        columns = {"Data set": pairs["place"], "Tree": pairs["first"], "And": pairs["second"]}
    correlation: dict[str, Any] = {"Cophenetic correlation": (pairs.get("cophenetic", []), ".3f")}
    return _table("trees", "Agreement between trees", columns | correlation)


def every_result(results: Results) -> Table:
    runs, records = results.scores, results.records
    columns: dict[str, Any] = {
        "Row": (range(1, len(records) + 1), "d"),
        "Data set": [one.place for one in records],
        "Method": runs["method"],
        "Parameters": [one.settings for one in records],
        "Seed": (runs["seed"], "d"),
        "Clusters": (runs.get("n_clusters"), "d"),
    }
    columns |= {one.title: (runs[name], one.form) for name, one in score_columns(results).items()}
    columns["Parity"] = [one.parity and one.parity.verdict for one in records]
    columns["Status"] = runs["status"]
    return _table("results", "Every result", columns)


def result_tables(record: Record) -> list[list[list[str]]]:
    """One result's small tables, each as rows of text with its headers first."""
    details = record.details
    tested = [row for row in details.get("enrichment", ()) if not row["skipped"]]
    found = [_rows(tested, _ENRICHMENT), _rows(_clusters(details), _CLUSTERS)]
    found += [
        _rows(details.get("profiles", {}).get("clusters", []), _KINDS),
        _rows(details.get("functions", []), _FUNCTIONS),
        _rows(details.get("concepts", []), _CONCEPTS),
    ]
    if known := details.get("classes"):
        counts = zip(known["clusters"], known["counts"], strict=True)
        lines = [["Cluster by class", *known["classes"]], *([one, *row] for one, row in counts)]
        found.append([[str(cell) for cell in line] for line in lines])
    return [rows for rows in found if len(rows) > 1]


def _clusters(details: dict[str, Any]) -> list[dict[str, Any]]:
    clusters: dict[str, dict[str, Any]] = defaultdict(dict)
    if test := details.get("logrank"):
        for place, cluster in enumerate(test["clusters"]):
            clusters[str(cluster)] = {
                key: test[key][place] for key in ("sizes", "observed", "expected")
            }
    for row in (*details.get("jaccard", ()), *details.get("cox", ())):
        clusters[str(row["cluster"])] |= row
    return [row | {"cluster": cluster} for cluster, row in clusters.items()]


def _rows(rows: list[dict[str, Any]], columns: dict[str, tuple[str, str]]) -> list[list[str]]:
    present = {key: column for key, column in columns.items() if any(key in row for row in rows)}
    body = [[shown(row.get(key), form) for key, (_, form) in present.items()] for row in rows]
    return [[header for header, _ in present.values()], *body]


def all_tables(results: Results) -> dict[str, Table]:
    made = (
        build(results) for build in (leaderboard, mean_ranks, parity, times, trees, every_result)
    )
    return {table.name: table for table in made if not table.frame.empty}
