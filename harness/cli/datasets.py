"""``omiparity datasets``: what comes with the package, and how a file is read."""

from pathlib import Path
from typing import Any

import click

from omiparity.cli import _fetch
from omiparity.cli._options import FOLDER, json_option, set_option
from omiparity.cli._output import print_json, print_table, say
from omiparity.core.errors import InputError, unknown_name

_KINDS = ("matrix", "survival", "clinical", "labels")
_SHOWN = 5


class _WithFetch(click.Command):
    """A command with one subcommand. A group could not take a name or a file in its place."""

    def make_context(
        self,
        info_name: str | None,
        args: list[str],
        parent: click.Context | None = None,
        **extra: Any,
    ) -> click.Context:
        if args[:1] == ["fetch"]:
            return _fetch.command.make_context(f"{info_name} fetch", args[1:], parent, **extra)
        return super().make_context(info_name, args, parent, **extra)


@click.command(cls=_WithFetch)
@click.argument("source", required=False, metavar="[NAME|FILE]")
@click.option(
    "--as", "kind", type=click.Choice(_KINDS), help="What the file holds. A matrix by default."
)
@set_option
@click.option("--out", type=FOLDER, help="Write a built-in data set into this folder, as CSV.")
@json_option
def command(
    source: str | None, kind: str | None, params: dict[str, Any], out: Path | None, as_json: bool
) -> None:
    """List the built-in data sets, describe one, or show how a file is read.

    --set gives a generator's parameter, or a file's setting such as encoding=cp1252.

    `omiparity datasets fetch` downloads the cohorts of Rappoport and Shamir.
    """
    from omiparity.datasets.bundles import BUNDLES
    from omiparity.datasets.cohorts.catalogue import COHORTS
    from omiparity.datasets.generators import GENERATORS

    if out and (source is None or kind):
        raise click.UsageError("--out takes the name of a built-in data set, without --as.")
    if source is None:
        _list(as_json)
    elif not out and (kind or Path(source).is_file()):
        _show_file(source, kind or "matrix", params, as_json)
    elif source in (known := [*BUNDLES, *COHORTS, *GENERATORS]):
        _describe(source, params, out, as_json)
    else:
        unknown = unknown_name("data set", source, known)
        raise unknown if out else InputError(f"There is no file {source!r}. {unknown}")


def _list(as_json: bool) -> None:
    from omiparity.datasets.bundles import BUNDLES
    from omiparity.datasets.cohorts.catalogue import COHORTS, VIEWS, is_fetched
    from omiparity.datasets.generators import GENERATORS

    bundled = [
        {"name": name, "kind": "bundled", "summary": bundle.summary, "views": list(bundle.views)}
        for name, bundle in BUNDLES.items()
    ]
    cohorts = [
        {
            "name": name,
            "kind": "fetched" if is_fetched(name) else "to fetch",
            "summary": cohort.summary,
            "views": list(VIEWS),
        }
        for name, cohort in COHORTS.items()
    ]
    generated = [
        {
            "name": name,
            "kind": "generator",
            "summary": (generator.__doc__ or "").removesuffix("."),
            "params": generator().model_dump(mode="json"),
        }
        for name, generator in GENERATORS.items()
    ]
    entries: list[dict[str, Any]] = [*bundled, *generated, *cohorts]
    if as_json:
        print_json(entries)
        return

    def options(entry: dict[str, Any]) -> str:
        return ", ".join(entry.get("views") or (f"{k}={v}" for k, v in entry["params"].items()))

    print_table(
        ["Name", "Kind", "What", "Views or parameters"],
        [[entry["name"], entry["kind"], entry["summary"], options(entry)] for entry in entries],
    )


def _describe(name: str, params: dict[str, Any], out: Path | None, as_json: bool) -> None:
    from omiparity.datasets import DatasetSpec, build, bundles
    from omiparity.datasets.declaration import TABLES

    dataset = build(DatasetSpec.of({"name": name, "params": params}))
    tables = {**dataset.views, **{role: getattr(dataset, role) for role in TABLES}}
    tables = {part: table for part, table in tables.items() if table is not None}
    shapes = {part: [*table.shape, 1][:2] for part, table in tables.items()}
    credit = bundles.FOLDER / name / "CREDIT.md" if name in bundles.BUNDLES else None
    if out:
        _write(tables, [credit, credit.with_name("LICENSE")] if credit else [], out)
    if as_json:
        print_json({"name": name, "shapes": shapes, "notes": dataset.notes, "credit": credit})
        return
    print_table(["Table", "Samples", "Columns"], [[part, *shape] for part, shape in shapes.items()])
    click.echo("\n".join(["", *dataset.notes, *([f"Credit: {credit}"] if credit else [])]))


def _write(tables: dict[str, Any], notices: list[Path], out: Path) -> None:
    import pandas as pd

    from omiparity.core.files import csv_by_id, write_whole

    files = {f"{name}.csv": csv_by_id(pd.DataFrame(one)).encode() for name, one in tables.items()}
    files |= {notice.name: notice.read_bytes() for notice in notices}
    for name, content in files.items():
        if (out / name).exists() and (out / name).read_bytes() != content:
            raise InputError(f"{out / name} exists, with other content. Name another folder.")
    for name, content in files.items():
        write_whole(out / name, content)
    say(f"Wrote {', '.join(files)} in {out}.")


def _show_file(source: str, kind: str, settings: dict[str, Any], as_json: bool) -> None:
    import pandas as pd

    from omiparity import datasets
    from omiparity.datasets.cells import as_text

    table = getattr(datasets, f"read_{kind}")(source, **settings)
    frame, notes = pd.DataFrame(table), table.attrs["notes"]
    corner = frame.iloc[:_SHOWN, :_SHOWN]
    rows = [list(row) for row in corner.itertuples(name=None)]
    if as_json:
        described = {"file": source, "kind": kind, "shape": frame.shape, "notes": notes}
        print_json(described | {"ids": frame.index, "columns": frame.columns, "preview": rows})
        return
    click.echo("\n".join([*notes, f"Read as {len(frame):,} × {frame.shape[1]:,}. It starts:", ""]))
    print_table(["id", *corner.columns], [[as_text(cell) or None for cell in row] for row in rows])
