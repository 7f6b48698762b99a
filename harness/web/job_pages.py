"""The history, a job's page, and its downloads."""

from io import BytesIO
from typing import Any

import pandas as pd
from flask import Blueprint, Response, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import NotFound

from omiparity.core.files import csv_by_id
from omiparity.core.results import Record, read_results
from omiparity.web import projection, reading
from omiparity.web.guard import REPORT_POLICY
from omiparity.web.jobs import STUDY, Job, State
from omiparity.web.services import services

pages = Blueprint("jobs", __name__, url_prefix="/jobs")


@pages.get("")
def history() -> ResponseReturnValue:
    jobs = services().jobs
    return render_template("history.html", listed=jobs.newest_first(), places=_places())


@pages.get("/<name>")
def show(name: str) -> ResponseReturnValue:
    job = services().jobs.get(name)
    if job.state is State.DRAFT:
        return redirect(url_for("form.edit", name=job.id))
    if job.state is State.DONE:
        return render_template("result.html", job=job, **_result(job))
    read = None if job.state is State.READING else reading.summary(services().jobs.folder(job))
    return render_template("job.html", job=job, read=read, places=_places())


@pages.post("/<name>/start")
def start(name: str) -> ResponseReturnValue:
    services().worker.submit(job := services().jobs.get(name))
    return redirect(url_for(".show", name=job.id), 303)


@pages.post("/<name>/cancel")
def cancel(name: str) -> ResponseReturnValue:
    services().worker.cancel(job := services().jobs.get(name))
    return redirect(url_for(".show", name=job.id), 303)


@pages.post("/<name>/delete")
def delete(name: str) -> ResponseReturnValue:
    services().worker.cancel(job := services().jobs.get(name))
    services().jobs.delete(job)
    return redirect(url_for(".history"), 303)


@pages.get("/<name>/study.toml")
def study(name: str) -> ResponseReturnValue:
    job = services().jobs.get(name)
    if not job.tasks or job.state is State.READING:
        raise NotFound("This job has no study yet.")
    return send_file(services().jobs.inputs(job) / STUDY, "application/toml", as_attachment=True)


@pages.get("/<name>/report.html")
def report(name: str) -> ResponseReturnValue:
    path = services().jobs.results(_finished(name)) / "report.html"
    response = send_file(path, as_attachment="download" in request.args)
    response.headers["Content-Security-Policy"] = REPORT_POLICY
    return response


@pages.get("/<name>/scores.csv")
def scores(name: str) -> ResponseReturnValue:
    return send_file(services().jobs.results(_finished(name)) / "scores.csv", as_attachment=True)


@pages.get("/<name>/<int:row>/clusters.csv")
def clusters(name: str, row: int) -> ResponseReturnValue:
    labels = _chosen(_records(_finished(name)), row).labels_by_id()
    if labels is None:
        raise NotFound("This result has no clusters.")
    return _download(labels.to_frame("cluster"), "clusters.csv")


@pages.get("/<name>/<int:row>/coordinates.csv")
def coordinates(name: str, row: int) -> ResponseReturnValue:
    job = _finished(name)
    components = reading.samples(services().jobs.folder(job))["components"]
    axes = projection.coordinates(_chosen(_records(job), row), components)
    if axes.empty:
        raise NotFound("This result has no coordinates.")
    return _download(axes, "coordinates.csv")


def _download(table: pd.DataFrame, name: str) -> Response:
    return send_file(BytesIO(csv_by_id(table).encode()), as_attachment=True, download_name=name)


def _places() -> dict[str, int]:
    return {job.id: place for place, job in enumerate(services().jobs.waiting(), start=1)}


def _finished(name: str) -> Job:
    if (job := services().jobs.get(name)).state is not State.DONE:
        raise NotFound("This job has no results yet.")
    return job


def _records(job: Job) -> list[Record]:
    return read_results(services().jobs.results(job)).records


def _chosen(records: list[Record], row: int) -> Record:
    if not 0 <= row < len(records):
        raise NotFound("There is no such result.")
    return records[row]


def _result(job: Job) -> dict[str, Any]:
    records, row = _records(job), request.args.get("row", 0, int)
    record = _chosen(records, row)
    samples = reading.samples(services().jobs.folder(job))
    axes = projection.coordinates(record, samples["components"])
    labels = dict(zip(record.ids or (), record.labels or (), strict=False))
    colourings = [("Cluster", labels), *samples["clinical"].items()]
    colour = request.args.get("colour", 0, int)
    if not 0 <= colour < len(colourings):
        raise NotFound("There is no such label.")
    dims = 3 if request.args.get("dims") == "3" and axes.shape[1] >= 3 else 2
    return {
        "records": records,
        "row": row,
        "colourings": [title for title, _ in colourings],
        "colour": colour,
        "dims": dims,
        "n_axes": axes.shape[1],
        "figure": None if axes.empty else projection.figure(axes, dims, *colourings[colour]),
    }
