"""The data sets that come with the package. Each folder holds its licence and credit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).with_name("bundled")


@dataclass(frozen=True)
class Bundle:
    """`views` gives each view's preprocessing, and `tables` the file of each other table."""

    summary: str
    views: Mapping[str, tuple[str, ...]]
    default_views: tuple[str, ...]
    tables: Mapping[str, str]
    optional_tables: Mapping[str, str] = field(default_factory=dict)


BUNDLES = {
    "acc": Bundle(
        "TCGA adrenocortical carcinoma, with survival and clinical variables",
        views={
            "expression": ("log",),
            "mirna": ("log",),
            "copy_number": (),
            "mutation": (),
            "protein": (),
        },
        default_views=("expression", "mirna"),
        tables={"survival": "survival", "clinical": "clinical"},
        optional_tables={"classes": "published_clusters"},
    ),
    "leukaemia": Bundle(
        "Acute lymphoblastic leukaemia, with four known classes",
        views={"expression": ()},
        default_views=("expression",),
        tables={"clinical": "clinical", "classes": "classes"},
    ),
}
