import socket
import tomllib
from contextlib import ExitStack
from dataclasses import replace
from email import message_from_bytes

import pytest
from aiosmtpd.controller import Controller

from omiparity.datasets import DatasetSpec, build
from omiparity.web.app import create_app, open_services
from omiparity.web.limits import Limits
from omiparity.web.reader import Reader
from tests.web.pages import Page
from tests.web.support import ONLY, TOKEN


@pytest.fixture(scope="session")
def reader():
    """One for all tests, since its process is slow to start."""
    shared = Reader()
    yield shared
    shared.close()


@pytest.fixture
def services(tmp_path, reader):
    """Jobs stay queued, unless a test lets the worker begin."""
    opened = open_services(tmp_path, Limits(upload_bytes=10**6, queue=2, workers=1))
    yield replace(opened, reader=reader)
    opened.close()


@pytest.fixture
def client(services):
    return create_app(services, TOKEN, ["lab.example"]).test_client()


@pytest.fixture
def post(client):
    def send(path, form=None, **more):
        return client.post(f"{path}?token={TOKEN}", data=form, **more)

    return send


@pytest.fixture
def get(client):
    def fetch(path, **more):
        return client.get(f"{path}?token={TOKEN}", buffered=True, **more)

    return fetch


@pytest.fixture
def read(client):
    """Upload files by field, and give the page that shows what was read."""
    return lambda **files: Page.at(client, "/").press("Read the files", files)


@pytest.fixture
def study(services):
    """That of the newest job."""

    def stored():
        inputs = services.jobs.inputs(services.jobs.newest_first()[0])
        return tomllib.loads((inputs / "study.toml").read_text())

    return stored


@pytest.fixture
def dataset(services, study):
    """Go on from the data page to start the job, and give the data that its study declares."""

    def declared(page):
        form = ONLY | {"method.py:cmdscale": "on", "py:cmdscale.dims": "1"}
        assert page.press("Choose methods").press("Start the job", form).errors == {}
        (spec,) = study()["datasets"]
        return build(DatasetSpec.of(spec), services.jobs.inputs(services.jobs.newest_first()[0]))

    return declared


@pytest.fixture
def start_smtp():
    """Starts mail servers on loopback, whose handler is the list of what they were sent."""

    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append((envelope.rcpt_tos, message_from_bytes(envelope.content)))
            return "250 OK"

    def start(**options):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        controller = Controller(Inbox(), hostname="127.0.0.1", port=port, **options)
        controller.start()
        running.callback(controller.stop)
        return controller

    with ExitStack() as running:
        yield start
