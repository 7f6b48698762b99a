"""``omiparity run``: data sets × methods × parameters × seeds."""

from pathlib import Path

import click

from omiparity.cli._options import EXISTING_FILE, json_option, out_option, r_mode_options
from omiparity.cli._output import print_json, print_table, say


@click.command()
@click.argument("study", type=EXISTING_FILE)
@out_option
@click.option("--dry-run", is_flag=True, help="Check the study and list its tasks, and run none.")
@click.option("--workers", type=click.IntRange(1), help="Tasks at a time. By default, the cores.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the tasks on this Dask scheduler.")
@click.option("--timed", is_flag=True, help="Fit one at a time and warm, for times to publish.")
@click.option("--without-r", is_flag=True, help="Leave out methods and references that need R.")
@r_mode_options
@json_option
def command(
    study: Path,
    out: Path,
    dry_run: bool,
    workers: int | None,
    scheduler: str | None,
    timed: bool,
    without_r: bool,
    r_mode: str | None,
    as_json: bool,
) -> None:
    """Run a study, or what is left of it, and write its report."""
    if not dry_run:
        from omiparity.cli._studies import run_and_show

        options = {"workers": workers, "scheduler": scheduler, "timed": timed}
        run_and_show(study, out, as_json, without_r=without_r, r_mode=r_mode, **options)
        return

    from omiparity.study.runner import prepare

    plan, stored = prepare(study, out, timed=timed, without_r=without_r, r_mode=r_mode)
    records = [(task.blank_record(), task.key in stored) for task in plan.tasks]
    if as_json:
        print_json([record.identity() | {"stored": done} for record, done in records])
        return
    rows = ([one.place, one.method, one.settings, one.seed, "yes" * done] for one, done in records)
    print_table(["Data set", "Method", "Parameters", "Seed", "Stored"], rows)
    say(f"{len(plan.pending)} of {len(plan.tasks)} tasks would run.")
