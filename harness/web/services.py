"""What the pages share."""

from dataclasses import dataclass
from typing import cast

from flask import current_app

from omiparity.web.jobs import Jobs
from omiparity.web.limits import Limits
from omiparity.web.mail import Mailer
from omiparity.web.reader import Reader
from omiparity.web.worker import Worker


@dataclass(frozen=True)
class Services:
    jobs: Jobs
    worker: Worker
    reader: Reader
    limits: Limits
    mailer: Mailer | None

    def close(self) -> None:
        self.worker.stop()
        self.reader.close()
        self.jobs.close()


def services() -> Services:
    """Those of the request being answered."""
    return cast(Services, current_app.extensions["omiparity"])
