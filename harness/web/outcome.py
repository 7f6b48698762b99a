"""Whether a finished run has anything to show."""

from pathlib import Path

from omiparity.core.results import Status, read_results


def total_failure(results: Path) -> str:
    """Why each fit failed, if none succeeded. Otherwise nothing."""
    records = read_results(results).records
    if any(record.status == Status.OK for record in records):
        return ""
    return "\n".join(f"{record.title}: {record.message or record.status}" for record in records)
