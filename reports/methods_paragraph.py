"""What a study did, for a paper's methods section."""

from collections import defaultdict
from collections.abc import Iterator

from omiparity.core.results import Results
from omiparity.reports.columns import score_columns
from omiparity.reports.tables import parity_by_port
from omiparity.reports.wording import FAILURES_COUNT, in_words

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
        f"{seeds}, using omiparity {manifest['python']['omiparity']}."
    ]
    sentences += [one.wording for one in score_columns(results).values() if one.wording]
    if any(row["pvalue"] is not None for row in results.comparison.get("leaders", ())):
        sentences.append(_COMPARISON)
    sentences.append(f"Seeds were summarised by their median. {FAILURES_COUNT}")
    if parity_by_port(results):
        sentences.append(
            f"Parity was judged at a tolerance of {study['tolerance']:g} times each field's "
            "largest value, and integers exactly."
        )
    versions = manifest["python"] | manifest["r"]
    named = [
        f"{name} {one}" for name, one in versions.items() if name not in ("omiparity", "R's BLAS")
    ]
    return " ".join([*sentences, f"Software: {', '.join(named + manifest['blas'])}."])


def _methods_with_settings(results: Results) -> Iterator[str]:
    tried: dict[str, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for record in results.records:
        settings = tried[record.method]
        for name, value in record.params.items():
            settings[name][str(value)] = None
    for method, settings in tried.items():
        listed = "; ".join(f"{name} = {', '.join(values)}" for name, values in settings.items())
        yield f"{method} ({listed})" if listed else method
