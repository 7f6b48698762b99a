"""The scores of a study. Each module here declares one, as ``SCORE``."""

import pkgutil
from functools import cache
from importlib import import_module

from omiparity.scores.declaration import Score


@cache
def all_scores() -> list[Score]:
    modules = (import_module(f"{__name__}.{one.name}") for one in pkgutil.iter_modules(__path__))
    return sorted((module.SCORE for module in modules), key=lambda score: score.position)
