import pytest


@pytest.fixture
def write(tmp_path):
    """`write(text, name)` makes a file with exactly these characters, and gives its path."""

    def written(text, name="table.txt", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return written
