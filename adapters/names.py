"""What a method's name tells before anything is imported."""

import re

# The first step ends in ":name", so a plus sign in a folder's name divides nothing.
_STEPS = re.compile(r"(.+?:[\w.-]+)\s*\+\s*(.+)")
_OUR_ENGINES = ("r:", "py:", "scipy:", "sklearn:")


def step_names(name: str) -> tuple[str, ...]:
    """The two steps that `name` joins, or none."""
    match = _STEPS.fullmatch(name)
    return match.groups() if match else ()


def is_ours(name: str) -> bool:
    return all(step.startswith(_OUR_ENGINES) for step in step_names(name) or [name])


def needs_r(name: str) -> bool:
    return any(
        step.startswith("r:") or "::" in step or ".r:" in step.lower()
        for step in step_names(name) or [name]
    )
