import re

import pytest

from omiparity.web.guard import stored_token
from tests.web.support import KMEANS, TOKEN, upload


@pytest.mark.parametrize("query", ["", "?token=", "?token=wrong", "?token=é", f"?token={TOKEN}x"])
def test_every_address_needs_the_token(client, get, query):
    get("/")  # a visit leaves nothing that stands in for it
    rules = list(client.application.url_map.iter_rules())
    assert len(rules) > 10
    for rule in rules:
        path = re.sub("<.*?>", "site.css" if rule.endpoint == "static" else "0", rule.rule)
        for method in rule.methods:
            answer = client.open(path + query, method=method)
            assert answer.status_code == 403
            assert TOKEN not in answer.text + str(answer.headers)
    assert client.get(f"/unknown{query}").status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://localhost:81"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.example"},
        {"Host": "localhost.other.example", "Origin": "http://localhost.other.example"},
    ],
)
def test_other_sites_are_refused_even_with_the_token(get, post, services, headers):
    assert get("/jobs", headers=headers).status_code == 403
    assert post("/", KMEANS | {"tables": upload("a.csv")}, headers=headers).status_code == 403
    assert services.jobs.newest_first() == []


@pytest.mark.parametrize("host", ["localhost:80", "127.0.0.1:8765", "[::1]:8765", "lab.example"])
def test_the_servers_own_names_are_accepted(get, host):
    answer = get("/", headers={"Host": host, "Sec-Fetch-Site": "same-origin"})
    assert answer.status_code == 200
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
    assert answer.headers["Cache-Control"] == "no-store"
    assert "Set-Cookie" not in answer.headers


@pytest.mark.parametrize("path", ["/jobs/../study.toml", "/jobs/%2e%2e", "/static/../app.py"])
def test_an_address_names_no_path(get, path):
    assert get(path).status_code == 404


def test_the_token_is_kept_only_while_it_is_private(tmp_path):
    path = tmp_path / ".token"
    first = stored_token(path)
    assert path.stat().st_mode & 0o777 == 0o600
    assert stored_token(path) == first
    path.chmod(0o644)
    assert stored_token(path) != first
    assert path.stat().st_mode & 0o777 == 0o600
    path.write_text("")
    assert len(stored_token(path)) == len(first) == 48
