"""The figures that set a study's methods side by side."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from omiparity.core.results import EQUAL_K, OWN_K, Results
from omiparity.reports.columns import ScoreColumn, score_columns
from omiparity.reports.figures.drawing import Figure, Spec, mark, name, number
from omiparity.reports.leaderboard import in_track, tests_leads
from omiparity.reports.tables import costs
from omiparity.reports.wording import SURVIVAL, counted, in_words, shown

# Seven shapes against eight colours tell 56 methods apart.
_SHAPES = ["circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-left"]
_COUNTS = ("n_enriched_clinical", "n_enriched")  # results of format 1 rank the second
_CELL = {"width": {"step": 62}, "height": {"step": 22}}
_COLUMN_LABELS = {"orient": "top", "labelAngle": -35, "labelAlign": "left"}


def overview_figures(results: Results) -> dict[str, list[Figure]]:
    """Figures by the section of the report that they belong to."""
    ranks = in_track(results, "ranks")
    return {
        "leaderboard": list(_survival_against_enrichment(ranks)),
        "ranks": list(_mean_ranks(results)),
        "heat": list(_heat(ranks, score_columns(results))),
        "costs": list(_costs(costs(results))),
        "agreement": list(_agreement(results)),
    }


def _survival_against_enrichment(ranks: pd.DataFrame) -> Iterator[Figure]:
    if ranks.empty or SURVIVAL not in set(ranks["score"]) or not ranks["score"].isin(_COUNTS).any():
        return
    ranks = ranks[ranks["shared"]]
    if ranks.empty:
        return
    # A failure counts as no signal, so that it cannot lift a method's mean.
    signal = -np.log10(ranks[ranks["score"] == SURVIVAL].set_index("method")["value"].fillna(1))
    enriched = ranks[ranks["score"].isin(_COUNTS)].set_index("method")["value"].fillna(0)
    both = {"x": pd.Series(signal), "y": enriched}
    means = pd.DataFrame(
        {axis: one.groupby("method", sort=False).mean() for axis, one in both.items()}
    )
    # Methods on one spot, as a port and its reference are, share a symbol.
    spots = means.reset_index().groupby(["x", "y"], sort=False)["method"].agg(list).reset_index()
    spots["method"] = spots["method"].map(in_words)
    method = name("method", legend={"labelLimit": 320})
    spec = mark(
        "point",
        {"filled": True, "size": 110, "opacity": 0.85},
        x=number("x", "Survival, −log₁₀ p"),
        y=number("y", "Enriched clinical variables", scale={"domainMax": spots["y"].max() + 0.5}),
        color=method,
        shape=method | {"scale": {"range": _SHAPES}},
    )
    spec |= {"title": "Survival against enrichment", "data": {"values": spots}}
    spec |= {
        "width": 380,
        "height": 240,
        "padding": {"left": 16, "right": 60, "top": 16, "bottom": 16},
    }
    caption = (
        "Means over the data sets that every method ran on. Further right and further up is better."
    )
    yield Figure("survival-against-enrichment", caption, spec)


def _mean_ranks(results: Results) -> Iterator[Figure]:
    table = in_track(results, "mean_ranks")
    if table.empty or len(results.manifest["datasets"]) < 2:
        return
    for score, rows in table.groupby("score", sort=False):
        scale = {"domain": [1, max(len(rows), 2)], "nice": False, "padding": 8}
        x, y = number("mean_rank", "Mean rank (1 is best)", scale=scale), name("method")
        layers = [mark("circle", {"size": 60, "opacity": 1}, x=x, y=y)]
        caption = f"Over {counted(int(rows['n_datasets'].iloc[0]), 'cohort')}"
        if rows["low"].notna().any():
            layers.append(mark("rule", x=x | {"field": "low"}, x2={"field": "high"}, y=y))
            caption += ", with 95% intervals"
        spec = {
            "title": score_columns(results)[str(score)].title,
            "data": {"values": rows},
            "layer": layers,
        }
        yield Figure(f"mean-rank-{score}", f"{caption}.", spec | {"width": 240})


def _cells(title: str, rows: pd.DataFrame, color: Spec, dark: str) -> Spec:
    place = {"x": name("column", axis=_COLUMN_LABELS), "y": name("method")}
    ink = {"condition": {"test": dark, "value": "white"}, "value": "black"}
    layers = [
        mark("rect", {"stroke": "white"}, color=color, **place),
        mark("text", {"fontSize": 10}, text=name("text"), color=ink, **place),
    ]
    return _CELL | {"title": title, "data": {"values": rows}, "layer": layers}


def _heat(ranks: pd.DataFrame, scores: dict[str, ScoreColumn]) -> Iterator[Figure]:
    if ranks.empty or ranks["place"].nunique() < 2:
        return
    order = {method: place for place, method in enumerate(ranks["method"].unique())}
    for score, rows in ranks.groupby("score", sort=False):
        rows = rows.sort_values("method", key=lambda methods: methods.map(order), kind="stable")
        worst = max(rows["method"].nunique(), 2)
        limits = rows["bound"] if "bound" in rows else rows["low"] == 0
        text = [
            shown(value, scores[str(score)].form, is_limit=is_limit)
            for value, is_limit in zip(rows["value"], limits, strict=True)
        ]
        cells = rows[["method", "rank"]].assign(column=rows["place"], text=text)
        color = number("rank", "Rank", scale={"scheme": "blues", "domain": [worst, 1]})
        spec = _cells(
            scores[str(score)].title, cells, color, f"datum.rank < {1 + 0.4 * (worst - 1)}"
        )
        yield Figure(f"by-data-set-{score}", "Darker is better within a column.", spec)


def _costs(table: pd.DataFrame) -> Iterator[Figure]:
    for column, what, unit in (("seconds", "Time", "seconds"), ("megabytes", "Memory", "MB")):
        sides = {"Method": table[column], "Its reference": table[f"reference_{column}"]}
        rows = pd.concat(
            pd.DataFrame({"method": table["method"], "side": side, "value": values})
            for side, values in sides.items()
        ).dropna()
        if column == "seconds":
            rows = rows[rows["value"] > 0]
        if rows.empty:
            continue
        scale = {"type": "log"} if column == "seconds" else {}
        x = number(
            "value", f"Median {unit} a fit", scale=scale, axis={"format": "~g", "tickCount": 4}
        )
        side = name("side", legend={"orient": "bottom"})
        look = {"filled": True, "size": 70, "opacity": 0.8}
        spec = mark("point", look, x=x, y=name("method"), color=side, shape=side)
        yield Figure(
            what.lower(), "", spec | {"title": what, "width": 300, "data": {"values": rows}}
        )


def _agreement(results: Results) -> Iterator[Figure]:
    own, equal = (in_track(results, "agreement", track) for track in (OWN_K, EQUAL_K))
    if not tests_leads(results):
        own, equal = equal, own  # format 1 has only pairs at equal k
    if not own.empty:
        caption = "The adjusted Rand index at each method's own k: the median over all data sets."
        yield from _agreement_figure(own, "agreement", "Agreement between methods", caption)
    if not equal.empty:
        caption = "The median over only those data sets and k where both methods have that k."
        yield from _agreement_figure(equal, "agreement-equal-k", "Agreement at equal k", caption)


def _agreement_figure(table: pd.DataFrame, name: str, title: str, caption: str) -> Iterator[Figure]:
    if table["ari"].isna().all():
        return
    pairs = table.groupby(["first", "second"], sort=False)["ari"].median().dropna().reset_index()
    text = pairs["ari"].map("{:.2f}".format)
    cells = pairs.rename(columns={"first": "method", "second": "column"}).assign(text=text)
    color = number("ari", "ARI", scale={"scheme": "blues", "domain": [0, 1], "clamp": True})
    spec = _cells(title, cells, color, "datum.ari > 0.6")
    yield Figure(name, caption, spec | {"width": {"step": 40}})
