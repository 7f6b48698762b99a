import json
import socket
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from omiparity.core.errors import InputError
from omiparity.web.jobs import Jobs, State
from tests.web.pages import Page
from tests.web.support import KMEANS, Server, has_ended, until, upload


@pytest.fixture
def start(read, services):
    def started():
        read(tables=upload("rna.csv")).press("Choose methods").press("Start the job", KMEANS)
        return services.jobs.newest_first()[0]

    return started


def child_of(services, job):
    def running():
        found = (one for one in psutil.Process().children() if not has_ended(one))
        return [one for one in found if one.cwd() == str(services.jobs.folder(job))]

    return until(running)[0]


def test_the_queue_keeps_its_order_and_its_limit(start, post, get, services):
    first, second, third = start(), start(), start()
    assert [job.state for job in (first, second, third)] == ["queued", "queued", "ready"]
    assert post(f"/jobs/{third.id}/start").status_code == 429
    assert "number 2 in the queue" in get(f"/jobs/{second.id}").text
    assert post(f"/jobs/{first.id}/methods", KMEANS).status_code == 409
    assert get(f"/jobs/{first.id}/0/clusters.csv").status_code == 404
    post(f"/jobs/{first.id}/cancel")
    assert [post(f"/jobs/{third.id}/start").status_code for _ in range(2)] == [303, 303]
    assert [job.id for job in services.jobs.waiting()] == [second.id, third.id]
    assert states_in(get("/jobs").text) == ["queued", "queued", "cancelled"]


def test_a_form_that_is_sent_twice_at_once_counts_once(client, services):
    def twice(page, label, values):
        def send(_):
            action, fields = page.filled(label, values())
            own = client.application.test_client()
            return Page(own, own.post(action, data=fields, follow_redirects=True))

        with ThreadPoolExecutor(2) as pool:
            first, second = pool.map(send, range(2))
        assert first.answer.status_code == second.answer.status_code == 200
        assert first.path == second.path == send(None).path
        return second

    page = twice(Page.at(client, "/"), "Read the files", lambda: {"tables": upload("a.csv")})
    page = twice(page, "Read again", lambda: {"clinical": upload("b.csv")})
    assert len(page.cards) == 2
    page = twice(page.press("Choose methods"), "Start the job", lambda: KMEANS)
    assert page.text(".state") == ["queued"]
    (job,) = services.jobs.newest_first()
    assert len(list(services.jobs.folder(job).parent.rglob("*.csv"))) == 2
    assert twice(page, "Delete", dict).path == "/jobs"


def states_in(text):
    return [part.partition('"')[0] for part in text.split('data-state="')[1:]]


@pytest.mark.parametrize("verb", ["cancel", "delete"])
def test_a_running_job_is_stopped(start, post, get, services, verb):
    job = start()
    services.worker.begin()
    child = child_of(services, job)
    assert "0 of 1 runs done" in get(f"/jobs/{job.id}").text
    assert post(f"/jobs/{job.id}/{verb}").status_code == 303
    assert has_ended(child)
    assert states_in(get("/jobs").text) == ["cancelled"] * (verb == "cancel")
    assert services.jobs.folder(job).exists() == (verb == "cancel")


def test_a_job_that_is_killed_runs_again_but_not_forever(start, get, services):
    job = start()
    services.worker.begin()
    for _ in range(3):
        child = child_of(services, job)
        child.kill()
        until(lambda child=child: not child.is_running())
    until(lambda: services.jobs.get(job.id).state is State.FAILED)
    assert "killed repeatedly" in get(f"/jobs/{job.id}").text


def test_a_job_whose_every_run_fails_has_failed_and_can_be_changed(read, client, services):
    twins = "id,a,b\n" + "".join(f"s{n},{n % 2},{n % 2}\n" for n in range(12))
    page = read(tables=upload("twins.csv", twins)).press("Choose methods")
    path = page.press("Start the job", KMEANS).path  # three clusters of two distinct points
    (job,) = services.jobs.newest_first()
    services.worker.begin()
    until(lambda: services.jobs.get(job.id).state is State.FAILED)
    services.worker.stop()
    page = Page.at(client, path)
    assert page.text(".state") == ["failed"]
    assert "distinct" in page.text(".error")[0]
    assert page.press("Run again").text(".state") == ["queued"]
    page = Page.at(client, path).press("Cancel").follow("Change")
    assert page.html.select_one("[name='py:kmeans.k']")["value"] == "3"
    page = page.press("Start the job", {"py:kmeans.k": "2"})
    assert "py:kmeans k=2 seed=1, on 12 patients" in page.text("li")
    assert not services.jobs.results(job).exists()


@pytest.mark.exhaustive
def test_a_run_that_cannot_start_says_why(start, get, services):
    job = start()
    (services.jobs.inputs(job) / "rna.csv").unlink()
    services.worker.begin()
    until(lambda: services.jobs.get(job.id).state is State.FAILED)
    assert "there is no such file" in get(f"/jobs/{job.id}").text


def test_stored_jobs_are_private_versioned_and_held_by_one_server(tmp_path):
    jobs = Jobs(tmp_path)
    running, later, broken = (jobs.update(jobs.create(name), state=State.RUNNING) for name in "abc")
    with pytest.raises(InputError, match="Another server"):
        Jobs(tmp_path)
    jobs.close()
    assert jobs.folder(running).stat().st_mode & 0o077 == 0
    stored = json.loads((jobs.folder(later) / "job.json").read_text())
    assert (stored["format"], stored["format_version"]) == ("omiparity-job", 2)
    (jobs.folder(later) / "job.json").write_text(json.dumps(stored | {"format_version": 3}))
    (jobs.folder(broken) / "job.json").write_text("{")
    again = Jobs(tmp_path)
    again.close()
    assert [(job.id, job.state) for job in again.newest_first()] == [(running.id, "queued")]
    assert len(again.skipped) == 2
    assert any("later omiparity" in reason for reason in again.skipped)
    assert jobs.folder(later).exists()


def test_a_job_ends_with_a_killed_server_and_resumes_at_the_next_start(tmp_path):
    with Server(tmp_path, "--workers", "1") as server:
        path = server.submit(KMEANS)
        until(lambda: list(tmp_path.glob("jobs/*/results")))
        started = server.descendants()
        server.process.kill()
    until(lambda: all(map(has_ended, started)), 30)
    assert list(tmp_path.glob("jobs/*/results/manifest.json")) == []
    with Server(tmp_path, "--workers", "1") as again:
        assert again.parts.query == server.parts.query
        until(lambda: "Cluster file" in again.get(path).text)


@pytest.mark.exhaustive
def test_the_real_server_is_on_loopback_refuses_at_once_and_stops_cleanly(tmp_path):
    with Server(tmp_path, "--max-upload", "1") as server:
        sockets = psutil.Process(server.process.pid).net_connections()
        assert [one.laddr.ip for one in sockets if one.status == "LISTEN"] == ["127.0.0.1"]
        assert server.session.get(server.address.partition("?")[0]).status_code == 403
        with socket.create_connection(("127.0.0.1", server.parts.port), timeout=30) as caller:
            head = f"POST /?{server.parts.query} HTTP/1.1\r\nHost: {server.parts.netloc}\r\n"
            head += "Content-Length: 2000000\r\n\r\n"
            caller.sendall(head.encode())
            assert b" 413 " in caller.recv(100)
        server.submit(KMEANS)
        until(lambda: list(tmp_path.glob("jobs/*/results")))
        started = server.descendants()
    assert server.process.returncode == 0
    until(lambda: all(map(has_ended, started)), 30)
