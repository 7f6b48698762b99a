import json
import socket
from dataclasses import replace

import psutil
import pytest

from omiparity.core.errors import InputError
from omiparity.web.app import create_app
from omiparity.web.jobs import Jobs, State
from omiparity.web.mail import Mailer, checked_address
from omiparity.web.worker import Worker
from tests.web.support import KMEANS, TOKEN, Server, has_ended, until, upload


@pytest.fixture
def ready(post, services):
    def make():
        assert post("/", KMEANS | {"tables": upload("rna.csv")}).status_code == 303
        return services.jobs.newest_first()[0]

    return make


def child_of(services, job):
    def running():
        found = (one for one in psutil.Process().children() if not has_ended(one))
        return [one for one in found if one.cwd() == str(services.jobs.folder(job))]

    return until(running)[0]


def test_the_queue_keeps_its_order_and_its_limit(ready, post, get, services):
    first, second, third = ready(), ready(), ready()
    codes = [post(f"/jobs/{job.id}/start").status_code for job in (second, first, third, first)]
    assert codes[:3] == [303, 303, 429]
    assert [job.id for job in services.jobs.waiting()] == [second.id, first.id]
    assert "number 2 in the queue" in get(f"/jobs/{first.id}").text
    assert post(f"/jobs/{first.id}/form", KMEANS).status_code == 409
    assert get(f"/jobs/{first.id}/0/clusters.csv").status_code == 404
    post(f"/jobs/{second.id}/cancel")
    assert post(f"/jobs/{third.id}/start").status_code == 303
    assert states_in(get("/jobs").text) == ["queued", "cancelled", "queued"]


def states_in(text):
    return [part.partition('"')[0] for part in text.split('data-state="')[1:]]


@pytest.mark.parametrize("verb", ["cancel", "delete"])
def test_a_running_job_is_stopped(ready, post, get, services, verb):
    job = ready()
    services.worker.begin()
    post(f"/jobs/{job.id}/start")
    child = child_of(services, job)
    assert "0 of 1 runs done" in get(f"/jobs/{job.id}").text
    assert post(f"/jobs/{job.id}/{verb}").status_code == 303
    assert has_ended(child)
    assert states_in(get("/jobs").text) == ["cancelled"] * (verb == "cancel")
    assert services.jobs.folder(job).exists() == (verb == "cancel")


def test_a_job_that_is_killed_runs_again_but_not_forever(ready, post, get, services):
    job = ready()
    services.worker.begin()
    post(f"/jobs/{job.id}/start")
    for _ in range(3):
        child = child_of(services, job)
        child.kill()
        until(lambda child=child: not child.is_running())
    until(lambda: services.jobs.get(job.id).state is State.FAILED)
    assert "killed repeatedly" in get(f"/jobs/{job.id}").text


@pytest.mark.exhaustive
def test_a_run_that_cannot_start_says_why(ready, post, get, services):
    job = ready()
    (services.jobs.inputs(job) / "rna.csv").unlink()
    services.worker.begin()
    post(f"/jobs/{job.id}/start")
    until(lambda: services.jobs.get(job.id).state is State.FAILED)
    assert "there is no such file" in get(f"/jobs/{job.id}").text


def test_stored_jobs_are_private_versioned_and_held_by_one_server(tmp_path):
    jobs = Jobs(tmp_path)
    running, later, broken = (jobs.update(jobs.create(), state=State.RUNNING) for _ in range(3))
    with pytest.raises(InputError, match="Another server"):
        Jobs(tmp_path)
    jobs.close()
    assert jobs.folder(running).stat().st_mode & 0o077 == 0
    stored = json.loads((jobs.folder(later) / "job.json").read_text())
    assert (stored["format"], stored["format_version"]) == ("omiparity-job", 1)
    (jobs.folder(later) / "job.json").write_text(json.dumps(stored | {"format_version": 2}))
    (jobs.folder(broken) / "job.json").write_text("{")
    again = Jobs(tmp_path)
    again.close()
    assert [(job.id, job.state) for job in again.newest_first()] == [(running.id, "queued")]
    assert len(again.skipped) == 2
    assert any("later omiparity" in reason for reason in again.skipped)
    assert jobs.folder(later).exists()


def mailed(services, mailer):
    job = services.jobs.create()
    due = {"title": "Patient X", "email": "ada@example.org", "mail_due": True}
    services.jobs.update(job, state=State.FAILED, **due)
    worker = Worker(services.jobs, services.limits, mailer)
    worker.begin()
    outcome = until(lambda: services.jobs.get(job.id).mail_outcome)
    worker.stop()
    return outcome


def test_mail_that_was_due_is_sent_and_holds_no_title(services, smtp):
    assert "was sent" in mailed(services, Mailer("127.0.0.1", smtp.port, "lab@example.org"))
    ((_, mail),) = smtp.handler
    assert mail["Subject"].endswith("has failed")
    assert "Patient" not in mail.as_string()


def test_a_password_is_not_sent_without_tls(services, smtp):
    mailer = Mailer("127.0.0.1", smtp.port, "lab@example.org", "user", "password")
    assert "STARTTLS" in mailed(services, mailer)
    assert smtp.handler == []


def test_a_mail_server_that_is_down_is_reported(services):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert "could not be sent" in mailed(services, Mailer(*silent.getsockname(), "a@b"))


@pytest.mark.parametrize("text", ["ada", "a@b, c@d", "a@b\nBcc: c@d", "<a@b>"])
def test_mail_goes_to_one_plain_address(services, smtp, text):
    with pytest.raises(InputError):
        checked_address(text)
    app = create_app(replace(services, mailer=Mailer("127.0.0.1", smtp.port, "a@b")), TOKEN)
    assert (
        'id="error-email"' in app.test_client().post(f"/?token={TOKEN}", data={"email": text}).text
    )


@pytest.mark.exhaustive
def test_the_real_server_is_on_loopback_refuses_at_once_and_stops_cleanly(tmp_path):
    with Server(tmp_path, "--max-upload", "1") as server:
        sockets = psutil.Process(server.process.pid).net_connections()
        assert [one.laddr.ip for one in sockets if one.status == "LISTEN"] == ["127.0.0.1"]
        assert server.session.get(server.address.partition("?")[0]).status_code == 403
        with socket.create_connection(("127.0.0.1", server.parts.port), timeout=30) as caller:
            head = f"POST /?{server.parts.query} HTTP/1.1\r\nContent-Length: 2000000\r\n\r\n"
            caller.sendall(head.encode())
            assert b" 413 " in caller.recv(100)
        server.submit(KMEANS | {"bundled": "on"})
        until(lambda: list(tmp_path.glob("jobs/*/results")))
        started = server.descendants()
    assert server.process.returncode == 0
    until(lambda: all(map(has_ended, started)), 30)
