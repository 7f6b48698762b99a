"""``omiparity parity``."""

from pathlib import Path
from typing import Any

import click

from omiparity.cli._options import EXISTING_FILE, FOLDER, json_option, read_option, set_option
from omiparity.cli._output import print_json, say


def _pairs(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} has no '='.")
    return dict(pair.split("=", 1) for pair in pairs)


@click.command()
@click.argument("port")
@click.argument("reference")
@click.argument("files", nargs=-1, type=EXISTING_FILE)
@click.option("--dataset", metavar="NAME", help="A bundled cohort, instead of FILES.")
@click.option("--survival", type=EXISTING_FILE, help="To see whether a difference matters.")
@click.option("--clinical", type=EXISTING_FILE, help="Likewise.")
@read_option("samples=columns or survival.time=OS")
@set_option
@click.option("--seed", "seed", type=int, multiple=True, default=[1], help="May be repeated.")
@click.option("--battery/--no-battery", default=True, help="Also run the battery of hard inputs.")
@click.option("--without", multiple=True, metavar="CASE", help="Leave out a case of the battery.")
@click.option("--tolerance", type=float, default=1e-8, show_default=True)
@click.option(
    "--name",
    "names",
    multiple=True,
    metavar="PORT=R",
    callback=_pairs,
    help="R's name for a field of the port.",
)
@click.option(
    "--shape",
    "shapes",
    multiple=True,
    metavar="FIELD=KIND",
    callback=_pairs,
    help="Declare a partition, tree, embedding, by-cluster, leaf-order or pvalues.",
)
@click.option("--allow-undecidable", is_flag=True, help="Pass what is within R's own movement.")
@click.option("--own-generator", is_flag=True, help="Compare distributions over many seeds.")
@click.option("--recordings", type=FOLDER, help="The folder of R's recorded answers.")
@click.option("--record", "r_mode", flag_value="record", help="Record R's answers.")
@click.option("--replay", "r_mode", flag_value="replay", help="Use recordings even if R is here.")
@click.option("--live", "r_mode", flag_value="live", help="Never use recordings.")
@click.option("--r-version", "r_versions", multiple=True, help="An R to check against: 4.5, 4.3.")
@click.option("--time-limit", type=float, default=300.0, show_default=True, help="For each call.")
@click.option("--out", type=FOLDER, help="Write the scripts of a failing example here.")
@json_option
def command(
    port: str,
    reference: str,
    files: tuple[Path, ...],
    dataset: str | None,
    survival: Path | None,
    clinical: Path | None,
    read: dict[str, Any],
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Check that PORT gives the answer of REFERENCE, on FILES and on a battery of hard inputs.

    PORT is a method's name, module:function or file.py:function. REFERENCE is a method's name,
    package::function or file.R:function.
    """
    from omiparity.cli import FAILED
    from omiparity.parity.check import check_port

    cohort = _cohort(files, dataset, survival, clinical, read)
    check = check_port(port, reference, cohort, **options)
    if as_json:
        print_json(check.summary())
    else:
        click.echo(check)
    if out and check.example:
        say("Wrote " + " and ".join(map(str, check.example.write(out))) + ".")
    click.get_current_context().exit(0 if check.passed else FAILED)


def _cohort(
    files: tuple[Path, ...],
    name: str | None,
    survival: Path | None,
    clinical: Path | None,
    read: dict[str, Any],
) -> Any:
    from omiparity import datasets

    if name and (files or survival or clinical):
        raise click.UsageError("Give --dataset or files, not both.")
    if (survival or clinical) and not files:
        raise click.UsageError("--survival and --clinical need the FILES that they describe.")
    if name:
        return datasets.load(name)
    if not files:
        return None
    stems = [file.name.partition(".")[0] for file in files]
    views = dict(
        zip(stems if len(set(stems)) == len(files) else map(str, files), files, strict=True)
    )

    def source(path: Path, role: str) -> dict[str, Any]:
        keys = ((key, *key.rpartition(".")[::2]) for key in read)
        return {"file": path} | {name: read[key] for key, owner, name in keys if owner == role}

    paths = {"survival": survival, "clinical": clinical}
    tables = {role: source(path, role) for role, path in paths.items() if path}
    for key in read:
        if key.rpartition(".")[0] not in ("", *tables):
            raise click.UsageError(f"--read {key} names no file that was given.")
    tables["views"] = {view: source(path, "") for view, path in views.items()}
    cohort = datasets.build(datasets.DatasetSpec.of({"name": stems[0], **tables}))
    for note in cohort.notes:
        say(note)
    return cohort
