"""``omiparity r``: install R, and show what it can run."""

import re
import sys
from typing import TYPE_CHECKING, Any

import click

from omiparity.cli._options import json_option
from omiparity.cli._output import print_json, print_table, say
from omiparity.core.errors import RUnavailableError

if TYPE_CHECKING:
    from omiparity.adapters.r.reference import RMethod


@click.group()
def command() -> None:
    """Install R, or show the R in use."""


def install_r(version: str) -> None:
    from omiparity.adapters.r.environments import private_prefix
    from omiparity.adapters.r.install import install_environment

    if not private_prefix(version).is_dir():
        say(f"Installing R {version} from conda-forge (about 400 MB) in {private_prefix(version)}")
    install_environment(version, show_progress=sys.stderr.isatty())
    say(f"R {version} is installed.")


def _package_names(
    _: click.Context, __: click.Parameter, names: tuple[str, ...]
) -> tuple[str, ...]:
    for name in names:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9.]*", name):
            raise click.BadParameter(f"{name!r} is not the name of an R package.")
    return names


@command.command()
@click.option(
    "--package",
    "packages",
    multiple=True,
    metavar="NAME",
    callback=_package_names,
    help="Add this R package, from conda-forge or else from CRAN. May be repeated.",
)
@click.option("--cran", metavar="URL", help="The CRAN mirror. By default that of your .Rprofile.")
@click.option("--no-cran", is_flag=True, help="Leave out what only CRAN has.")
def install(packages: tuple[str, ...], cran: str | None, no_cran: bool) -> None:
    """Install a private R with every reference package. Needs neither root nor conda."""
    from omiparity.adapters.r.cran import add_from_cran
    from omiparity.adapters.r.environments import DEFAULT_VERSION, OLDER_VERSION, VERSIONS
    from omiparity.adapters.r.install import PACKAGES, add_from_conda_forge

    only_older = set(PACKAGES[OLDER_VERSION]) - set(PACKAGES[DEFAULT_VERSION])
    for version in VERSIONS if not packages or only_older & set(packages) else [DEFAULT_VERSION]:
        install_r(version)
    wanted = packages or dict.fromkeys(name for one in _references() for name in one.needs)
    for package in wanted:
        if package in only_older or _has(package):
            continue
        try:
            if not add_from_conda_forge(
                DEFAULT_VERSION, package, show_progress=sys.stderr.isatty()
            ):
                if no_cran:
                    raise RUnavailableError(f"{package} was left out: only CRAN may have it.")
                say(f"Building {package} from CRAN, which may take minutes.")
                add_from_cran(DEFAULT_VERSION, package, cran)
            if not _has(package):
                raise RUnavailableError(f"R has no package {package!r}. Check its capitals.")
            say(f"{package} is installed.")
        except RUnavailableError as error:
            if packages:
                raise
            say(f"{error} Its reference stays unavailable; the rest works.")


def _has(package: str) -> bool:
    from omiparity.adapters.r.environments import DEFAULT_VERSION, private_environment
    from omiparity.adapters.r.session import session_of

    return package in session_of(private_environment(DEFAULT_VERSION)).description.packages


def _references() -> "list[RMethod]":
    from omiparity.adapters.r.reference import RMethod
    from omiparity.adapters.registry import all_methods

    return [method for method in all_methods().values() if isinstance(method, RMethod)]


@command.command()
@json_option
def status(as_json: bool) -> None:
    """Show each R that was found, and which references are live. Exit status 1 without R."""
    from omiparity.adapters.r.environments import HOW_TO_GET_R, installed_environments
    from omiparity.adapters.r.session import session_of, start_r

    start_r(every=True)
    environments = []
    for environment in installed_environments():
        found = session_of(environment).description
        details = {"version": found.version, "home": found.home, "blas": found.blas}
        environments.append({"name": environment.name} | details)
    references = []
    for method in _references():
        reason = method.unavailable()
        versions = None if reason else method.session().versions(method.needs)
        references.append(
            {"method": method.name, "function": method.function, "live": not reason}
            | {"versions": versions, "reason": reason}
        )
    if as_json:
        print_json({"environments": environments, "references": references})
    elif environments:
        print_table(["Environment", "R", "Folder"], ([*one.values()][:3] for one in environments))
        click.echo()
        print_table(["Reference", "R function", "Live", ""], map(_reference_row, references))
    else:
        click.echo(f"R is not installed. {HOW_TO_GET_R}")
    raise click.exceptions.Exit(0 if environments else 1)


def _reference_row(reference: dict[str, Any]) -> list[str]:
    versions = ", ".join(" ".join(pair) for pair in (reference["versions"] or {}).items())
    live = "yes" if reference["live"] else "no"
    return [reference["method"], reference["function"], live, reference["reason"] or versions]
