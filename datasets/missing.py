"""The ways to write a missing value, for the readers and the scores alike."""

import re
from functools import lru_cache

_CODES = re.compile(
    # As R, pandas, Excel, SAS and databases write it.
    r"|#?n/?a|nan|null|<na>|[.?]"
    # As TCGA, the GDC and cBioPortal write it.
    r"|'?--+|\[not [a-z ]+\]|\[completed\]"
    r"|\[?(not (available|applicable|evaluated|reported|assessed|specified|known)"
    r"|unknown|missing|discrepancy|pending|cannot be assessed)\]?"
)


@lru_cache(maxsize=4096)
def is_missing(text: str) -> bool:
    """Whether `text` stands for a missing value, in any letter case."""
    return _CODES.fullmatch(" ".join(text.replace("_", " ").casefold().split())) is not None
