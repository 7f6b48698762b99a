import re
import tomllib
from pathlib import Path

import pytest

from omiparity.datasets import ReadError

FILES = Path(__file__).with_name("files")


@pytest.fixture
def write(tmp_path):
    """`write(text, name)` makes a file with exactly these characters, and gives its path."""

    def written(text, name="table.txt", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return written


@pytest.fixture
def follow():
    """`follow(read, source, **settings)` takes every first answer until the source is read.

    It gives the result, and the settings. They are taken from the message, as a user would paste
    them, and no question may come twice.
    """

    def followed(read, source, **settings):
        asked = []
        while True:
            try:
                return read(source, **settings), settings
            except ReadError as error:
                if error.questions in asked:
                    pytest.fail(f"The advice goes in a circle: {error}")
                asked.append(error.questions)
                lines = re.findall(r"^All first answers for .*?: (\w+ = .*)", str(error), re.M)
                lines = lines or re.findall(r"^  Set (.*) if ", str(error), re.M)
                if not lines:
                    raise
                settings |= tomllib.loads(f"settings = {{ {lines[0]} }}")["settings"]

    return followed
