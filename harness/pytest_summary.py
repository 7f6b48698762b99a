"""What the pytest plugin says of a whole run: counts of fields, and a table for a README."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from omiparity.parity.port_check import PortCheck

Row = Mapping[str, Any]
_HEADINGS = ("Function", "Reference", "R", "Verdict", "Tolerances", "Known differences", "Ignored")


def row_of(check: "PortCheck", test: str) -> dict[str, Any]:
    """The check in plain values, which xdist can send."""
    from omiparity.parity.field_rules import Close, Ignore, Known

    rules = check.rules.fields
    versions = (", ".join(f"{name} {one}" for name, one in r.items()) for r in check.versions)
    return {
        "port": test if check.port == "<lambda>" else check.port,
        "reference": check.reference,
        "versions": "; ".join(versions),
        "verdict": str(check.verdict),
        "passed": check.passed,
        "tolerances": [
            f"rtol {check.rules.tolerance:g}",
            *(f"{_code(path)}: {rule}" for path, rule in rules if isinstance(rule, Close)),
        ],
        "known": [
            f"{_code(path)}{_cases(rule.cases)}: {_text(rule.reason)}"
            for path, rule in rules
            if isinstance(rule, Known)
        ],
        "ignored": _by_reason(
            [(path, one.reason) for path, one in rules if isinstance(one, Ignore)]
        ),
        "n_compared": len(check.compared),
        "n_ignored": len(check.ignored),
        "n_known": len(check.known),
        "n_optional": len(check.not_compared),
        "n_cases": len(check.cases),
        "n_not_applicable": len(check.not_applicable),
        "n_skipped": len(check.skipped),
    }


def summary_lines(rows: Sequence[Row]) -> Iterator[str]:
    def total(key: str) -> int:
        return sum(row[key] for row in rows)

    yield f"{total('passed')} of {len(rows)} checks against R passed."
    optional = f", {total('n_optional')} on one side only" if total("n_optional") else ""
    yield (
        f"Fields: {total('n_compared')} compared, {total('n_ignored')} ignored, "
        f"{total('n_known')} known to differ{optional}."
    )
    skipped = f", {total('n_skipped')} skipped" if total("n_skipped") else ""
    yield f"Cases: {total('n_cases')} judged, {total('n_not_applicable')} not applicable{skipped}."


def markdown_table(rows: Sequence[Row]) -> str:
    lines = [_HEADINGS, ("---",) * len(_HEADINGS)] + [
        (
            _code(row["port"]),
            _code(row["reference"]),
            _text(row["versions"]),
            row["verdict"] if row["passed"] else f"**{row['verdict']} (failed)**",
            *("<br>".join(row[key]) for key in ("tolerances", "known", "ignored")),
        )
        for row in rows
    ]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _by_reason(ignored: Sequence[tuple[str, str]]) -> list[str]:
    paths: dict[str, list[str]] = {}
    for path, reason in ignored:
        paths.setdefault(reason, []).append(_code(path))
    return [f"{', '.join(named)}: {_text(reason)}" for reason, named in paths.items()]


def _cases(names: Sequence[str] | None) -> str:
    return f" ({_text(', '.join(names))})" if names else ""


def _text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(text.split()))


def _code(text: str) -> str:
    text = " ".join(text.split()).replace("|", r"\|")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"`{text}`" if len(fence) == 1 else f"{fence} {text} {fence}"
