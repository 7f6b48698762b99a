"""The form: from uploads to a job that is ready to start."""

import shutil
from pathlib import Path

import tomli_w
from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import RequestEntityTooLarge

from omiparity.core.errors import InputError
from omiparity.core.files import write_whole
from omiparity.web import form as fields
from omiparity.web.form import Form
from omiparity.web.jobs import EDITABLE, STUDY, Job, State, Upload
from omiparity.web.limits import MOST_FILES, SPARE_BYTES
from omiparity.web.mail import checked_address
from omiparity.web.methods import FIRST, offers
from omiparity.web.services import services
from omiparity.web.uploads import FIELDS, SEVERAL, keep, name_of

pages = Blueprint("form", __name__)


@pages.get("/")
def new() -> ResponseReturnValue:
    return _shown(None, Form({f"method.{FIRST}": "on"}, []))


@pages.get("/jobs/<name>/form")
def edit(name: str) -> ResponseReturnValue:
    job = services().jobs.get(name)
    if job.state not in EDITABLE:
        return redirect(url_for("jobs.show", name=job.id))
    return _shown(job, Form(job.form, job.uploads))


@pages.post("/")
@pages.post("/jobs/<name>/form")
def read(name: str | None = None) -> ResponseReturnValue:
    jobs = services().jobs
    if sum(1 for _, file in request.files.items(multi=True) if file) > MOST_FILES:
        raise RequestEntityTooLarge
    with services().reader.place():
        job = jobs.update(jobs.get(name), EDITABLE, state=State.READING) if name else jobs.create()
        form = Form({key: text for key, text in request.form.items() if text}, job.uploads)
        tasks = 0
        try:
            _receive(form, jobs.inputs(job))
            tasks = _check(form, job)
        finally:
            job = jobs.update(
                job,
                state=State.READY if tasks else State.DRAFT,
                title=form.title,
                form=form.values,
                uploads=form.uploads,
                methods=form.methods,
                tasks=tasks,
                email=form.values.get("email", "").strip() if services().mailer else "",
            )
    if form.errors:
        return _shown(job, form), 400
    return redirect(url_for("jobs.show", name=job.id), 303)


def _receive(form: Form, folder: Path) -> None:
    """Add the request's files to those that the form has, which a browser cannot send again."""
    sent = [(field, file) for field in FIELDS for file in request.files.getlist(field) if file]
    removed = request.form.getlist("remove")

    def stays(upload: Upload) -> bool:
        names = [name_of(file) for field, file in sent if field == upload.field]
        replaced = upload.name in names if upload.field in SEVERAL else names
        return not replaced and f"{upload.field}.{upload.file}" not in removed

    form.uploads = uploads = list(filter(stays, form.uploads))
    for path in set(folder.iterdir()) - {folder / one.file for one in uploads}:
        path.unlink()
    arriving = request.content_length or 0
    held = sum(path.stat().st_size for path in folder.iterdir())
    with form.checking("data"):
        if len(uploads) + len(sent) > MOST_FILES:
            raise InputError(f"A job may have {MOST_FILES} files.")
        if sent and held + arriving > (limit := services().limits.upload_bytes):
            raise InputError(f"A job's files may have {limit / 1e6:,g} MB in all.")
        if sent and shutil.disk_usage(folder).free < arriving + SPARE_BYTES:
            raise InputError("The server's disk is too full for these files.")
        for field, file in sent:
            with form.checking(field):
                if (upload := keep(file, field, folder)) not in uploads:
                    uploads.append(upload)


def _check(form: Form, job: Job) -> int:
    jobs = services().jobs
    with form.checking("email"):
        if services().mailer and (address := form.values.get("email", "").strip()):
            checked_address(address)
    study = form.study(services().limits)
    if form.errors:
        return 0
    write_whole(jobs.inputs(job) / STUDY, tomli_w.dumps(study))
    return services().reader.read(jobs.folder(job), form)


def _shown(job: Job | None, form: Form) -> str:
    return render_template("form.html", job=job, form=form, offers=offers(), fields=fields)
