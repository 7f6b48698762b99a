"""What a check of a port found, and its explanation."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import indent
from typing import Any

import numpy as np

from omiparity.adapters.users.in_python import port_input
from omiparity.core.files import write_whole
from omiparity.core.verdict import Verdict
from omiparity.parity.cases import Case
from omiparity.parity.comparison import Comparison
from omiparity.parity.scripts import PYTHON_START

_EXPLAINED_IN_FULL = 3
_LARGEST_SHOWN = 200


@dataclass(frozen=True)
class Example:
    """A failing input, shrunk, with a stand-alone script for each side."""

    case: Case
    comparison: Comparison
    reference_script: str
    port_script: str

    @property
    def x(self) -> Any:
        return port_input(self.case.problem)

    def write(self, folder: Path) -> list[Path]:
        """Save the scripts as ``example_reference.R`` and ``example_port.py``."""
        folder.mkdir(parents=True, exist_ok=True)
        paths = []
        for side, script in (("reference", self.reference_script), ("port", self.port_script)):
            suffix = "py" if script.startswith(PYTHON_START) else "R"
            paths.append(folder / f"example_{side}.{suffix}")
            write_whole(paths[-1], script)
        return paths

    def __str__(self) -> str:
        size = " × ".join(map(str, self.x.shape)) + (" values" if self.x.ndim == 1 else "")
        lines = [f"The case {self.case.name!r}, shrunk to {size}:"]
        if self.x.size > _LARGEST_SHOWN:
            return f"{lines[0]} too large to show. Its scripts are in the check's `example`."
        lines += [indent(np.array2string(self.x), "  ")]
        lines += [f"  {reason}" for reason in self.comparison.reasons()]
        lines += ["", "The reference on it:", indent(self.reference_script, "    ")]
        lines += ["The port on it:", indent(self.port_script.rstrip(), "    ")]
        return "\n".join(lines)


@dataclass(frozen=True, repr=False, kw_only=True)
class PortCheck:
    """The result of ``check_port``. It is true if it passed, and prints as its explanation.

    Attributes
    ----------
    cases : mapping of str to Comparison
    skipped : mapping of str to str
        Cases that were not judged, and why.
    source : str
        ``"live"`` or ``"recording"``.
    versions : tuple of mapping
        Of each R, and of its packages.
    example : Example or None
    conclusions : tuple of str
        Whether the difference changes what one would conclude from the cohort.
    r_changes : mapping of str to Comparison
        The cases on which the versions of R differ from each other.
    """

    port: str
    reference: str
    cases: Mapping[str, Comparison]
    skipped: Mapping[str, str] = field(default_factory=dict)
    source: str = "live"
    versions: tuple[Mapping[str, str], ...] = ()
    allow_undecidable: bool = False
    example: Example | None = None
    conclusions: tuple[str, ...] = ()
    r_changes: Mapping[str, Comparison] = field(default_factory=dict)

    @property
    def verdict(self) -> Verdict:
        """The worst of the cases'. Shared refusals count only if there is nothing else."""
        verdicts = {case.verdict for case in self.cases.values()}
        verdicts = verdicts - {Verdict.BOTH_REFUSE} or verdicts
        return max(verdicts, key=lambda one: one.severity, default=Verdict.DIFFERENT)

    @property
    def failures(self) -> dict[str, Comparison]:
        allowed = Verdict.UNDECIDABLE if self.allow_undecidable else None
        return {
            name: case
            for name, case in self.cases.items()
            if not case.passed and case.verdict is not allowed
        }

    @property
    def passed(self) -> bool:
        return not self.failures and any(case.compared_values for case in self.cases.values())

    @property
    def not_compared(self) -> tuple[str, ...]:
        """Fields that only one side gave, in some case."""
        return tuple(dict.fromkeys(n for case in self.cases.values() for n in case.not_compared))

    def __bool__(self) -> bool:
        return self.passed

    def summary(self) -> dict[str, Any]:
        """Everything, as plain data for JSON."""
        example = self.example and {
            "case": self.example.case.name,
            "x": self.example.x,
            "reasons": self.example.comparison.reasons(),
            "reference_script": self.example.reference_script,
            "port_script": self.example.port_script,
        }
        return vars(self) | {
            "verdict": self.verdict,
            "passed": self.passed,
            "not_compared": self.not_compared,
            "example": example,
        }

    def __repr__(self) -> str:
        outcome = "passed" if self.passed else "FAILED"
        lines = [f"{self.port} against {self.reference}: {self.verdict} ({outcome})"]
        for versions in filter(None, self.versions):
            named = ", ".join(f"{name} {version}" for name, version in versions.items())
            lines.append(f"{'Recorded with' if self.source == 'recording' else 'Live:'} {named}")
        lines += self._case_lines()
        if not self.failures and not self.passed:
            lines.append("No case compared any values, so the check does not pass.")
        if self.not_compared:
            lines.append(f"Not compared: {', '.join(self.not_compared)}.")
        if len(self.versions) > 1:
            lines.append(f"R itself moved on {len(self.r_changes) or 'none'} of the cases.")
        for name, change in self.r_changes.items():
            lines += [f"  {name}: {change.verdict}", *(f"    {one}" for one in change.reasons())]
        lines += self.conclusions
        if self.example:
            lines += ["", str(self.example)]
        elif self.source == "recording" and self.verdict is Verdict.DIFFERENT:
            lines.append("With live R, the check also shrinks a failing input.")
        return "\n".join(lines)

    def _case_lines(self) -> list[str]:
        width = max(map(len, [*self.cases, *self.skipped]), default=0)
        in_full = list(self.failures)[:_EXPLAINED_IN_FULL]
        lines = []
        for name, case in self.cases.items():
            line, reasons = f"  {name:<{width}}  {case.verdict}", case.reasons()
            if name in in_full or (case.verdict is Verdict.BOTH_REFUSE and not self._has_values):
                lines += [line, *(f"      {reason}" for reason in reasons)]
            else:
                brief = reasons[:1] if case.fields or case.passed else reasons[:2]
                lines.append("  ".join([line, *brief]))
        return lines + [f"  {name:<{width}}  skipped  {why}" for name, why in self.skipped.items()]

    @property
    def _has_values(self) -> bool:
        return any(case.fields for case in self.cases.values())
