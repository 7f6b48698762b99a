"""A real server on loopback, and forms as a browser sends them."""

import secrets
import subprocess
import sys
import time
from io import BytesIO
from urllib.parse import urlsplit

import psutil
import requests

TOKEN = "the-token"
ONLY = {"method.py:rmkl-lpp": "", "subsamples": "0"}  # unticks the method that is proposed
KMEANS = ONLY | {"method.py:kmeans": "on", "py:kmeans.k": "3"}
TABLE = "id,a,b,c\n" + "".join(f"s{n},{n % 3 * 9},{n * n % 7},{n / 8}\n" for n in range(12))


def upload(name, content=TABLE):
    return BytesIO(content.encode() if isinstance(content, str) else content), name


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Server:
    def __init__(self, folder, *options):
        command = [sys.executable, "-m", "omiparity", "serve", "--port", "0", "--dir", str(folder)]
        self.process = subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().strip()
        self.parts = urlsplit(self.address)
        self.session = requests.Session()
        self.session.trust_env = False

    def url(self, path):
        return self.parts._replace(path=path).geturl()

    def get(self, path):
        return self.session.get(self.url(path), timeout=60)

    def post(self, path, **more):
        return self.session.post(self.url(path), timeout=240, **more)

    def submit(self, form):
        """Start a job on the bundled cohort, and give its path."""
        data = self.post("/", data={"bundled": "on", "nonce": secrets.token_hex()})
        path = urlsplit(data.url).path.removesuffix("/data")
        assert urlsplit(self.post(f"{path}/methods", data=form).url).path == path
        return path

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process, self.session:
            self.process.terminate()
