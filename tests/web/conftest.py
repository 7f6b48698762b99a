import shutil
import socket
from dataclasses import replace
from email import message_from_bytes

import pytest
from aiosmtpd.controller import Controller

from omiparity.web.app import create_app, open_services
from omiparity.web.limits import Limits
from omiparity.web.reading import Reader
from tests.web.support import TOKEN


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
def smtp():
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append((envelope.rcpt_tos, message_from_bytes(envelope.content)))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    controller = Controller(Inbox(), hostname="127.0.0.1", port=port)
    controller.start()
    yield controller
    controller.stop()


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        opened = browser.new_page()
        opened.set_default_timeout(240_000)
        faults = []

        def logged(message):
            if message.type == "error" and "Failed to load resource" not in message.text:
                faults.append(message.text)

        def requested(one):
            if not one.url.startswith(("http://127.0.0.1:", "data:", "blob:")):
                faults.append(one.url)

        def asked(dialog):
            faults.extend([dialog.message] * (dialog.type != "confirm"))
            dialog.accept()

        opened.on("pageerror", lambda error: faults.append(error))
        opened.on("console", logged)
        opened.on("request", requested)
        opened.on("dialog", asked)
        yield opened
        browser.close()
    assert faults == []
