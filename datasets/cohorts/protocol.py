"""A cohort's name, turned into the files and settings with which its protocol reads it."""

from collections.abc import Sequence
from typing import Any

from omiparity.core.errors import InputError
from omiparity.datasets.cohorts.catalogue import (
    CLINICAL_VARIABLES,
    COHORTS,
    FOLDER_VARIABLE,
    VIEWS,
    cohorts_folder,
    files_of,
    is_fetched,
)
from omiparity.datasets.declaration import (
    ClinicalSpec,
    DatasetSpec,
    Source,
    SurvivalSpec,
    ViewSpec,
)
from omiparity.datasets.preprocessing import RappoportShamir, Step, as_step


def with_cohort_files(spec: DatasetSpec) -> DatasetSpec:
    """`spec`, with a file for all that it takes from a cohort. What it sets itself stays."""
    name = spec.builtin
    if name not in COHORTS:
        return spec
    if not is_fetched(name):
        raise InputError(
            f"The cohort {name!r} is not in {cohorts_folder()}. Run `omiparity datasets fetch "
            f"{name}` to download it."
        )
    cohort, files = COHORTS[name], files_of(name)

    def completed(source: Source, part: str, **defaults: Any) -> Any:
        if source.origin:
            return source
        defaults |= {"file": f"${FOLDER_VARIABLE}/{files[part]}", "repeats": "first"}
        unset = {key: one for key, one in defaults.items() if key not in source.model_fields_set}
        return source.model_copy(update=unset)

    views = {}
    for part, view in (spec.views or dict.fromkeys(VIEWS, ViewSpec())).items():
        steps: Sequence[Step] = (*(view.preprocess or ()), *spec.preprocess)
        if not view.origin:
            declared = view.preprocess is not None or bool(steps)
            steps = _with_logs(steps if declared else None, log=part in cohort.counts)
        view = completed(view, part, samples="columns", tissue=cohort.tissue)
        views[part] = view if view.kernel else view.model_copy(update={"preprocess": tuple(steps)})
    clinical = spec.clinical or ClinicalSpec()
    return spec.model_copy(
        update={
            "views": views,
            "survival": completed(spec.survival or SurvivalSpec(), "survival"),
            "clinical": completed(clinical, "clinical", columns=_variables_in(files["clinical"])),
            "preprocess": (),
            "shared_samples": spec.shared_samples is not False,
        }
    )


def _with_logs(steps: Sequence[Step] | None, *, log: bool) -> Sequence[Step]:
    """The protocol says which views are logged, so its recipe need not guess."""
    if steps is None:
        return [as_step(step) for step in (["drop_constant", "log"] if log else ["drop_constant"])]
    return [
        step.model_copy(update={"log": log})
        if isinstance(step, RappoportShamir) and step.log is None
        else step
        for step in steps
    ]


def _variables_in(file: str) -> tuple[str, ...]:
    """The protocol's clinical variables that a cohort has."""
    with (cohorts_folder() / file).open(encoding="utf-8", errors="replace") as lines:
        header = {name.strip('"') for name in lines.readline().split()}
    return tuple(name for name in CLINICAL_VARIABLES if name in header)
