import socket
import ssl
from dataclasses import replace

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from omiparity.core.errors import InputError
from omiparity.web.app import create_app
from omiparity.web.jobs import State
from omiparity.web.mail import Mailer, checked_address
from omiparity.web.worker import Worker
from tests.web.pages import Page
from tests.web.support import KMEANS, TOKEN, until, upload


def mailed(services, port, *login):
    job = services.jobs.create("job")
    due = {"title": "Patient X", "email": "ada@example.org", "mail_due": True}
    services.jobs.update(job, state=State.FAILED, **due)
    mailer = Mailer("127.0.0.1", port, "lab@example.org", *login)
    worker = Worker(services.jobs, services.limits, mailer)
    worker.begin()
    outcome = until(lambda: services.jobs.get(job.id).mail_outcome)
    worker.stop()
    return outcome


@pytest.fixture
def start_tls(start_smtp, tmp_path, monkeypatch):
    """Starts a server that takes nothing before STARTTLS, and lists the logins that it saw."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))

    def start(name="127.0.0.1", trusted=True):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        (authority if trusted else trustme.CA()).issue_cert(name).configure_cert(context)
        logins = []

        def check(server, session, envelope, mechanism, sent):
            logins.append((sent.login, sent.password))
            return AuthResult(success=sent.password == b"right", handled=False)

        return start_smtp(tls_context=context, require_starttls=True, authenticator=check), logins

    return start


def test_mail_that_was_due_is_sent_and_holds_no_title(services, start_smtp):
    smtp = start_smtp()
    assert "was sent" in mailed(services, smtp.port)
    ((_, mail),) = smtp.handler
    assert mail["Subject"].endswith("has failed")
    assert "Patient" not in mail.as_string()


@pytest.mark.parametrize("login", [(), ("lab", "right")])
def test_mail_goes_through_starttls(services, start_tls, login):
    smtp, logins = start_tls()
    assert "was sent" in mailed(services, smtp.port, *login)
    assert [recipients for recipients, _ in smtp.handler] == [["ada@example.org"]]
    assert logins == ([(b"lab", b"right")] if login else [])


def test_a_wrong_password_is_reported_and_not_shown(services, start_tls):
    smtp, _ = start_tls()
    outcome = mailed(services, smtp.port, "lab", "secret")
    assert "could not be sent" in outcome
    assert "secret" not in outcome
    assert smtp.handler == []


@pytest.mark.parametrize("certificate", [{"trusted": False}, {"name": "other.example"}])
def test_nothing_is_sent_to_a_server_with_a_bad_certificate(services, start_tls, certificate):
    smtp, logins = start_tls(**certificate)
    assert "CERTIFICATE_VERIFY_FAILED" in mailed(services, smtp.port, "lab", "right")
    assert logins == smtp.handler == []


def test_a_password_is_not_sent_without_tls(services, start_smtp):
    smtp = start_smtp()
    assert "STARTTLS" in mailed(services, smtp.port, "user", "password")
    assert smtp.handler == []


def test_a_mail_server_that_is_down_is_reported(services):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert "could not be sent" in mailed(services, silent.getsockname()[1])


@pytest.mark.parametrize("text", ["ada", "a@b, c@d", "a@b\nBcc: c@d", "<a@b>"])
def test_mail_goes_to_one_plain_address(text):
    with pytest.raises(InputError):
        checked_address(text)


def test_a_bad_address_is_pointed_out_in_the_form(services, start_smtp):
    mailer = Mailer("127.0.0.1", start_smtp().port, "a@b")
    client = create_app(replace(services, mailer=mailer), TOKEN).test_client()
    page = Page.at(client, "/").press("Read the files", {"tables": upload("a.csv")})
    page = page.press("Choose methods").press("Start the job", KMEANS | {"email": "ada"})
    assert list(page.errors) == ["email"]
