"""Pages must answer while one job runs and twenty wait."""

import pytest

from tests.web.support import KMEANS, Server, until

TABLE = "The web page, with one job running and twenty queued"
LONG = KMEANS | {"py:kmeans.nstart": "100000", "subsamples": "1000"}


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("served")) as server:
        done = server.submit(KMEANS)
        until(lambda: "Cluster file" in server.get(done).text)
        running, *queued = (server.submit(LONG) for _ in range(21))
        pages = {"form": "/", "history": "/jobs", "result": done, "report": f"{done}/report.html"}
        yield server, pages | {"running job": running, "queued job": queued[-1]}


@pytest.mark.parametrize(
    "name", ["form", "history", "running job", "queued job", "result", "report"]
)
def test_a_page_with_twenty_jobs_queued(race, busy, name):
    server, pages = busy
    answer = race(name.capitalize(), lambda: server.get(pages[name]), goal=0.2, memory=False)
    assert answer.status_code == 200
    assert server.get("/jobs").text.count('data-state="queued"') == 20
