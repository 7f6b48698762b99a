"""An R package as a user asks for it, and as a DESCRIPTION file depends on it."""

import re
from dataclasses import dataclass

from omiparity.core.errors import InputError

_NAME = r"[A-Za-z][A-Za-z0-9.]*"
_VERSION = r"\d+(?:[.-]\d+)+"
_PART = r"\w[\w.-]*"
_FROM_REPOSITORY = re.compile(rf"({_NAME})(?:(?:@|==?)({_VERSION}))?", re.ASCII)
_FROM_GITHUB = re.compile(
    rf"(?:github::|https://github\.com/)?({_PART}/{_PART})((?:/{_PART})*)/?(?:@(\w[\w./-]*))?",
    re.ASCII,
)
_DEPENDENCY = re.compile(rf"({_NAME})\s*(?:\(\s*(>=|>|==|<=|<)\s*([^)\s]+)\s*\))?")


@dataclass(frozen=True)
class Package:
    """A package of conda-forge, CRAN or Bioconductor, in any version unless one is given."""

    name: str
    version: str | None = None
    at_least: str | None = None

    def __str__(self) -> str:
        return f"{self.name} {self.version}" if self.version else self.name

    def accepts(self, version: str) -> bool:
        if self.version:
            return _numbers(version) == _numbers(self.version)
        return not self.at_least or _numbers(version) >= _numbers(self.at_least)

    @property
    def conda_name(self) -> str:
        return f"r-{self.name.lower()}"

    @property
    def conda_spec(self) -> str:
        bound = f"=={self.version}" if self.version else f">={self.at_least or 0}"
        return f"{self.conda_name} {bound.replace('-', '_')}"


@dataclass(frozen=True)
class GitHubPackage:
    """A package in `folder` of ``OWNER/REPOSITORY``, at a branch, tag or commit."""

    repository: str
    folder: str = ""
    ref: str = "HEAD"

    def __str__(self) -> str:
        path = f"{self.repository}/{self.folder}".rstrip("/")
        return path if self.ref == "HEAD" else f"{path}@{self.ref}"

    @property
    def name(self) -> str:
        """The package's name by custom. Only its DESCRIPTION can confirm it."""
        return (self.folder or self.repository).rpartition("/")[2]


Request = Package | GitHubPackage


def parse_request(text: str) -> Request:
    """Read ``NAME``, ``NAME@VERSION`` or ``OWNER/REPOSITORY[/FOLDER][@REF]``."""
    if found := _FROM_REPOSITORY.fullmatch(text):
        return Package(found[1], found[2])
    if found := _FROM_GITHUB.fullmatch(text):
        return GitHubPackage(found[1].removesuffix(".git"), found[2][1:], found[3] or "HEAD")
    raise InputError(
        f"{text!r} does not name an R package. Write NAME, NAME@VERSION, or for GitHub "
        "OWNER/REPOSITORY[/FOLDER][@REF]."
    )


def parse_dependencies(field: str) -> list[Package]:
    """Read a field such as ``R (>= 4.0), stats, slam (>= 0.1-31)``. R itself is left out."""
    return [
        Package(name, at_least=version if relation in (">=", ">") else None)
        for name, relation, version in _DEPENDENCY.findall(field)
        if name != "R"
    ]


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]
