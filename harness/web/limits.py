"""What the server accepts. ``docs/limits.md`` states the same."""

from dataclasses import dataclass

MOST_FILES = 20  # in one job
MOST_JOBS = 1000  # stored, whatever their state
MOST_READERS = 3  # uploads that are being read, or wait to be
READING_SECONDS = 300.0
READING_BYTES = 4 * 10**9
SPARE_BYTES = 200 * 10**6  # of disk, left for results


@dataclass(frozen=True)
class Limits:
    """The limits that the operator sets."""

    upload_bytes: int = 500 * 10**6
    queue: int = 50
    fit_seconds: float = 3600.0
    workers: int | None = None
