"""Local stand-ins for conda-forge, CRAN, Bioconductor and GitHub, on one loopback server."""

import hashlib
import io
import json
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from omiparity.adapters.r.conda_forge import this_platform

PLACEHOLDER = "/opt/" + "placeholder" * 20


def write_archive(path, files, mode="w:gz", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, mode, **options) as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))


def package_files(folder, name, version, code="42", **fields):
    """An R package whose `answer()` gives `code`."""
    fields = {"Package": name, "Version": version} | fields
    return {
        f"{folder}/DESCRIPTION": "".join(f"{key}: {text}\n" for key, text in fields.items()),
        f"{folder}/NAMESPACE": "export(answer)\n",
        f"{folder}/R/answer.R": f"answer <- function() {code}\n",
    }


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.server.busy_for and self.path.endswith(self.server.busy_for[0]):
            self.server.busy_for.pop(0)
            self.send_error(503)
        else:
            super().do_GET()

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    """`busy_for` lists the ends of paths, each of which gets one 503."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=folder))
        self.folder, self.busy_for = folder, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        for subdir in (this_platform(), "noarch"):
            (folder / "conda-forge" / subdir).mkdir(parents=True)
            (folder / "conda-forge" / subdir / "repodata.json").write_text('{"packages": {}}')
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def add_conda(self, name, version, files=None, depends=()):
        files = files or {f"share/{name}": version}
        record = {"name": name, "version": version, "build": "0", "build_number": 0}
        record |= {"subdir": this_platform(), "depends": list(depends)}
        paths = [
            {"_path": path, "path_type": "hardlink"}
            | (
                {"prefix_placeholder": PLACEHOLDER, "file_mode": "text"}
                if PLACEHOLDER in text
                else {}
            )
            for path, text in files.items()
        ]
        info = {"index": record, "paths": {"paths": paths, "paths_version": 1}}
        archive = self.folder / "conda-forge" / this_platform() / f"{name}-{version}-0.tar.bz2"
        info_files = {f"info/{kind}.json": json.dumps(value) for kind, value in info.items()}
        write_archive(archive, files | info_files, "w:bz2")
        index = archive.with_name("repodata.json")
        listed = json.loads(index.read_text())
        digest = hashlib.sha256(archive.read_bytes()).hexdigest()
        listed["packages"][archive.name] = record | {"sha256": digest}
        index.write_text(json.dumps(listed))

    def add_r(self, version):
        """R, Python and rpy2 in name only. R's launcher holds its path as the real one does."""
        launcher = f'if test "${{R_HOME_DIR}}" = "{PLACEHOLDER}/lib/R"; then :; fi\n'
        self.add_conda("r-base", version, {"lib/R/bin/R": launcher})
        self.add_conda("python", "3.12.0")
        self.add_conda("rpy2", "3.6.0")

    def add_source(self, repository, name, version, code="42", *, archived=False, **fields):
        contrib = self.folder / repository / "src" / "contrib"
        folder = contrib / "Archive" / name if archived else contrib
        files = package_files(name, name, version, code, **fields)
        write_archive(folder / f"{name}_{version}.tar.gz", files)
        if not archived:
            with (contrib / "PACKAGES").open("a") as index:
                index.write(files[f"{name}/DESCRIPTION"] + "\n")

    def add_commit(self, repository, commit, files):
        """As `git archive` writes it, under its own name and as the default branch."""
        for ref in (commit, "HEAD"):
            path = self.folder / "github" / repository / "archive" / f"{ref}.tar.gz"
            write_archive(path, files, format=tarfile.PAX_FORMAT, pax_headers={"comment": commit})
