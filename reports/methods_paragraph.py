"""What a study did, for a paper's methods section."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from omiparity.core.results import Results, settings_text
from omiparity.reports.cohort_tables import cohort_summary
from omiparity.reports.columns import score_columns
from omiparity.reports.leaderboard import tests_leads
from omiparity.reports.literature import (
    CONDITIONAL_TEST,
    METHOD_PAPERS,
    PROTOCOL,
    SCORE_PAPERS,
    V_TRANSFORM,
    Paper,
)
from omiparity.reports.reconstructions import (
    reconstruction_caution,
    steps_by_method,
    v_transform_forms,
)
from omiparity.reports.tables import parity_by_port
from omiparity.reports.wording import FAILURES_COUNT, SURVIVAL, counted, in_words

_COMPARISON = (
    "Methods were compared on the patients that all of them labelled, with any choice among a "
    "method's settings made by silhouette width. The best had to exceed every rival and the "
    "controls (a random partition, the covariates alone and k-means on each view, where these "
    "applied): within a cohort by a paired bootstrap of patients, and across cohorts by Friedman's "
    "permutation test and paired sign-flip tests. A level of 5% was shared among methods, scores "
    "and choices of k."
)


def methods_paragraph(results: Results) -> str:
    """What was done, ready for a paper's methods section."""
    manifest = results.manifest
    study = manifest["study"]
    seeds = in_words([str(seed) for seed in study["seeds"]], 12)
    sentences = [
        f"We ran {in_words(list(_methods_with_settings(results)), 100)} on "
        f"{in_words(list(manifest['datasets']), 100)}, with seed{'s' * (len(study['seeds']) > 1)} "
        f"{seeds}, using omiparity {manifest['python']['omiparity']}.",
        reconstruction_caution(results),
        *(_cohort(results, name) for name in manifest["datasets"]),
        *_own_preprocessing(study),
    ]
    if "cohorts" not in manifest:
        sentences.append("[State the preprocessing: manifest.json lists it in its notes.]")
    for name, column in score_columns(results).items():
        if column.wording and name in SCORE_PAPERS:
            sentences.append(f"{column.wording.removesuffix('.')} ({SCORE_PAPERS[name].citation}).")
        else:
            sentences.append(column.wording)
    sentences += [f"{sentence} ({paper.citation})." for sentence, paper in _other_sources(results)]
    if any(row["pvalue"] is not None for row in results.comparison.get("leaders", ())):
        sentences.append(_COMPARISON)
    sentences.append(f"Seeds were summarised by their median. {FAILURES_COUNT}")
    if parity_by_port(results):
        scale = "each value, plus the reference's own rounding error"
        sentences.append(
            f"Parity was judged at a tolerance of {study['tolerance']:g} times "
            f"{scale if tests_leads(results) else 'the largest value of each field'}, and "
            "integers exactly."
        )
    versions = manifest["python"] | manifest["r"]
    named = [
        f"{name} {one}" for name, one in versions.items() if name not in ("omiparity", "R's BLAS")
    ]
    sentences.append(f"Software: {', '.join(named + manifest['blas'])}.")
    return " ".join(filter(None, sentences))


def cited_papers(results: Results) -> list[Paper]:
    """Those that the paragraph cites."""
    methods = dict.fromkeys(record.method for record in results.records)
    papers = [paper for method in methods for paper in _papers_of(results, method)]
    worded = (name for name, column in score_columns(results).items() if column.wording)
    papers += [SCORE_PAPERS[name] for name in worded if name in SCORE_PAPERS]
    return papers + [paper for _, paper in _other_sources(results)]


def _papers_of(results: Results, method: str) -> list[Paper]:
    # A user's own mine.py:snf need have nothing to do with SNF.
    steps = (step.partition(":") for step in steps_by_method(results).get(method, ()))
    names = dict.fromkeys(name for engine, _, name in steps if engine in ("py", "r", "mofapy2"))
    return [METHOD_PAPERS[name] for name in names if name in METHOD_PAPERS]


def _other_sources(results: Results) -> Iterator[tuple[str, Paper]]:
    if SURVIVAL in score_columns(results):
        yield "Judging clusters by permutation tests adapts a published benchmark", PROTOCOL
    if 2017 in v_transform_forms(results):
        yield "The v transform is Adachi's", V_TRANSFORM
    if n := sum(bool(record.scores.get("logrank_conditional")) for record in results.records):
        yield f"Conditional resampling was used for {counted(n, 'result')}", CONDITIONAL_TEST


def _methods_with_settings(results: Results) -> Iterator[str]:
    tried: dict[str, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for record in results.records:
        settings = tried[record.method]
        for name, value in record.params.items():
            settings[name][str(value)] = None
    for method, settings in tried.items():
        parts = [paper.citation for paper in _papers_of(results, method)]
        parts += [f"{name} = {', '.join(values)}" for name, values in settings.items()]
        yield f"{method} ({'; '.join(parts)})" if parts else method


def _cohort(results: Results, name: str) -> str:
    summary, views = cohort_summary(results, name), []
    for view, (n_samples, n_features) in results.manifest["datasets"][name]["views"].items():
        is_kernel = view in summary.get("kernels", ())
        size = "as a kernel" if is_kernel else f"× {counted(n_features, 'feature')}"
        parts = [f"{counted(n_samples, 'sample')} {size}"]
        if summary and not is_kernel:
            parts.append(f"preprocessing: {summary['preprocessing'].get(view, 'none')}")
        views.append(f"{view} ({'; '.join(parts)})")
    text = f"The data set {name} had {in_words(views, 100)}."
    if summary and len(views) > 1:
        text += f" Of its {len(summary['samples']):,} samples, {summary['n_complete']:,} were in"
        text += " every view."
    if "n_survival" in summary:
        patients = counted(summary["n_survival"], "patient")
        text += f" Survival was known for {patients}, with {counted(summary['n_events'], 'event')}."
        if columns := _time_columns(results.manifest["study"], name):
            text += f" Its times were those of {in_words(columns)}."
    return text


def _time_columns(study: dict[str, Any], name: str) -> list[str]:
    """Those that the study names, which tell the endpoint where a table has several."""
    sources = (one["survival"] for one in study["datasets"] if one["name"] == name)
    return [f"“{column}”" for source in sources if source for column in source.get("time") or ()]


def _own_preprocessing(study: dict[str, Any]) -> Iterator[str]:
    for method in study["methods"]:
        if steps := [_step_text(step) for step in method.get("preprocess") or ()]:
            name = method["label"] or method["name"]
            yield f"For {name} alone, the views also went through {in_words(steps, 100)}."


def _step_text(step: dict[str, Any]) -> str:
    given = {name: value for name, value in step.items() if name != "step" and value is not None}
    return f"{step['step']} ({settings_text(given)})" if given else str(step["step"])
