"""Whether the clusters differ in survival."""

from collections.abc import Iterator

from omiparity.scores.curves import cluster_survival, kaplan_meier
from omiparity.scores.declaration import (
    Column,
    Estimate,
    Run,
    Score,
    Scored,
    pvalue_estimate,
    rounding_only,
)
from omiparity.scores.settings import ScoreSettings
from omiparity.scores.survival import logrank


def _compute(run: Run) -> Scored:
    if run.dataset.survival is None:
        return Scored()
    patients = run.dataset.survival["time"], run.dataset.survival["event"], run.labels
    options = run.settings.survival_options(run.dataset)
    test = logrank(*patients, seed=run.seed, **options)
    columns = {
        "logrank_pvalue": test.pvalue,
        "logrank_low": test.interval[0],
        "logrank_high": test.interval[1],
        "logrank_estimator": test.estimator,
        "logrank_resamples": test.n_resamples,
        "logrank_statistic": test.statistic,
        "logrank_df": test.df,
        "logrank_asymptotic": test.pvalue_asymptotic,
        "logrank_n": test.n,
        "logrank_left_out": test.n_left_out,
    }
    follow_up = {name: options[name] for name in ("strata", "horizon")}
    details = {"logrank": test, "curves": kaplan_meier(*patients, **follow_up)}
    if run.settings.cox:
        details["cox"] = cluster_survival(*patients, **follow_up).reset_index()
    return Scored(columns, details, test.warnings)


def _errors(found: Scored, settings: ScoreSettings) -> Iterator[Estimate]:
    yield from rounding_only("logrank_statistic")(found, settings)
    if found.columns.get("logrank_pvalue") is not None:
        values = (found.columns[f"logrank_{part}"] for part in ("pvalue", "low", "high"))
        yield pvalue_estimate("logrank_pvalue", *values)


def _wording(settings: ScoreSettings) -> str:
    text = "Survival was compared by the log-rank test"
    if settings.rho:
        text += f" with Fleming–Harrington weights (ρ = {settings.rho:g})"
    if settings.strata:
        text += f", stratified by {settings.strata}"
    if settings.horizon:
        text += f", with follow-up cut at {settings.horizon:g}"
    null = "Heinze's conditional resampling" if settings.conditional else "permuting labels"
    if settings.n_resamples:
        null += f" {settings.n_resamples:,} times"
    elif settings.tail and not settings.conditional:
        null += " (multilevel splitting in the far tail)"
    return (
        f"{text}; p-values come from {null}. A method's best p-value was corrected for its search "
        "over parameters by min-p over shared permutations, or by Bonferroni's bound where that "
        "could not be resolved."
    )


SCORE = Score(
    name="Log-rank",
    columns=(
        Column("logrank_pvalue", "Survival p", better="lower", form="p"),
        *("logrank_low", "logrank_high", "logrank_estimator", "logrank_resamples"),
        *("logrank_statistic", "logrank_df", "logrank_asymptotic", "logrank_n", "logrank_left_out"),
    ),
    compute=_compute,
    wording=_wording,
    errors=_errors,
    position=10,
)
