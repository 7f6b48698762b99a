"""Which cohorts there are, how their protocol reads them, and where their files are kept."""

import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

FOLDER_VARIABLE = "OMIPARITY_COHORTS"
VIEWS = ("exp", "methy", "mirna")
CLINICAL_VARIABLES = (
    "age_at_initial_pathologic_diagnosis",
    "gender",
    "pathologic_T",
    "pathologic_N",
    "pathologic_M",
    "pathologic_stage",
)
_PRIMARY, _ANY_TUMOUR = (1,), (1, 3, 6)


@dataclass(frozen=True)
class Cohort:
    """`tissue` holds the TCGA sample types that count, and `counts` the views that are logged."""

    summary: str
    tissue: tuple[int, ...] = _PRIMARY
    counts: tuple[str, ...] = ("exp", "mirna")


COHORTS = {
    "aml": Cohort("Acute myeloid leukaemia", tissue=_ANY_TUMOUR),
    "breast": Cohort("Breast invasive carcinoma"),
    "colon": Cohort("Colon adenocarcinoma"),
    "gbm": Cohort("Glioblastoma multiforme", counts=()),  # measured on microarrays
    "kidney": Cohort("Kidney renal clear cell carcinoma"),
    "liver": Cohort("Liver hepatocellular carcinoma"),
    "lung": Cohort("Lung squamous cell carcinoma"),
    "melanoma": Cohort("Skin cutaneous melanoma", tissue=_ANY_TUMOUR),
    "ovarian": Cohort("Ovarian serous cystadenocarcinoma"),
    "sarcoma": Cohort("Sarcoma"),
}


def cohorts_folder() -> Path:
    """The folder that OMIPARITY_COHORTS names, or else one in the user's cache."""
    chosen = os.environ.get(FOLDER_VARIABLE)
    return (
        Path(chosen).expanduser().absolute() if chosen else user_cache_path("omiparity") / "cohorts"
    )


def files_of(name: str) -> dict[str, str]:
    """The file of each view and table of a cohort, within `cohorts_folder`."""
    own = {part: f"{name}/{part}" for part in (*VIEWS, "survival")}
    return own | {"clinical": f"clinical/{name}"}


def is_fetched(name: str) -> bool:
    return all((cohorts_folder() / file).is_file() for file in files_of(name).values())
