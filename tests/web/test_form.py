import re
import tomllib
from html import unescape
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat
from werkzeug.datastructures import FileStorage

from omiparity.adapters.users.in_python import PythonFunction
from omiparity.core.errors import InputError
from omiparity.web.form import Form
from omiparity.web.jobs import Upload
from omiparity.web.limits import MOST_FILES, MOST_READERS, Limits
from omiparity.web.methods import Offer, offers
from omiparity.web.uploads import keep
from tests.web.support import KMEANS, TABLE, upload

RMKL = {"method.py:rmkl-lpp": "on", "py:rmkl-lpp.neighbours": "4"}
IDS = "".join(f"s{n}\n" for n in range(12))


def errors(answer):
    assert answer.status_code == 400
    found = re.findall(r'id="error-([^"]+)">(.*?)</p>', answer.text, re.DOTALL)
    return {field: unescape(message) for field, message in found}


def only_job(services):
    (job,) = services.jobs.newest_first()
    return job


def study_of(services):
    return tomllib.loads((services.jobs.inputs(only_job(services)) / "study.toml").read_text())


def mat(matrix):
    savemat(content := BytesIO(), {"K": matrix})
    return content.getvalue()


def test_each_declared_number_and_choice_has_a_field(get):
    text = get("/").text
    assert 'name="method.py:rmkl-lpp" checked' in text
    assert 'name="email"' not in text
    for field in ("py:rmkl-lpp.neighbours", "py:rmkl-lpp.dims", "r:hclust.method", "py:som.alpha"):
        assert f'name="{field}"' in text


def test_fields_become_typed_parameters():
    form = {"py:som.k": "auto", "py:som.alpha": "0.1, 1e-2", "py:som.toroidal": "true"}
    expected = {"k": "auto", "alpha": (0.1, 0.01), "toroidal": True}
    assert offers()["py:som"].table(form | {"py:som.init": "/x"})["params"] == expected
    assert offers()["py:kpca"].table({"py:kpca.k": "3"})["name"] == "py:kpca+py:kmeans"


def test_an_installed_packages_function_is_offered_with_k():
    offer = Offer("mylab:cluster", PythonFunction(lambda x, k: x))
    assert offer.table({"mylab:cluster.k": "3"}) == {"name": "mylab:cluster", "params": {"k": 3}}


@given(st.text(max_size=8) | st.floats().map(str), st.data())
def test_any_text_in_any_field_is_taken_or_refused(text, data):
    offer = data.draw(st.sampled_from(list(offers().values())))
    field = data.draw(st.sampled_from(offer.fields))
    try:
        params = offer.table({f"{offer.name}.{field.name}": text})["params"]
    except InputError:
        return
    assert not isinstance(value := params.get(field.name), str) or value in (*field.choices, "auto")


def test_one_click_reads_the_bundled_cohort(post, services):
    answer = post("/", {"bundled": "on", "method.py:rmkl-lpp": "on"}, follow_redirects=True)
    assert "79 samples × 198 columns" in answer.text
    assert only_job(services).state == "ready"
    assert study_of(services)["datasets"] == [{"name": "acc"}]


@pytest.mark.parametrize(
    ("field", "name", "content", "said"),
    [
        ("tables", "rna.csv", TABLE.replace("s7,9", "s7,high"), "'high'"),
        ("tables", "rna.csv", b"id,a\n\xe9,1\n", "encoding"),
        ("tables", "rna.mat", "not MATLAB", "cannot be read as a .mat"),
        ("tables", "rna.h5ad", "", "point to other files"),
        ("tables", "rna.parquet", "", "point to other files"),
        ("tables", "rna.mat", b"MATLAB 7.3".ljust(124) + b"\0\2IM" + bytes(400), "-v7"),
        ("survival", "os.csv", "id,time,event\ns1,-3,1\ns2,4,0\n", "not a possible time"),
        ("clinical", "empty.csv", "", "empty.csv"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_file_gets_its_message_beside_its_field(post, tmp_path, field, name, content, said):
    answer = post("/", KMEANS | {"tables": upload("good.csv"), field: upload(name, content)})
    assert list(errors(answer)) == [field]
    assert said in errors(answer)[field]
    assert 'name="py:kmeans.k" value="3"' in answer.text
    assert str(tmp_path) not in answer.text


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"py:kmeans.k": "many"}, "py:kmeans"),
        ({"py:kmeans.k": ""}, "py:kmeans"),
        ({"method.py:prcomp": "on", "py:prcomp.dims": "11"}, "py:prcomp"),
        ({"py:kmeans.k": "13"}, "py:kmeans"),
        ({"method.py:snf": "on", "py:snf.neighbours": "12"}, "py:snf"),
        ({"method.py:rmkl-lpp": "on", "py:rmkl-lpp.neighbours": "12"}, "py:rmkl-lpp"),
        ({"method.py:mcca": "on"}, "py:mcca"),
        ({"method.py:prcomp": "on", "py:prcomp.k": "13"}, "py:prcomp"),
        ({"method.rna.py:cluster": "on"}, "methods"),
        ({"method.base::identity": "on"}, "methods"),
        ({"method.py:kmeans": ""}, "methods"),
        ({"seed": "1.5"}, "seed"),
        ({"samples": "up"}, "tables"),
        ({"bundled": "on"}, "data"),
        ({"settings.tables.rna.csv": 'file = "../job.json"'}, "tables"),
        ({"settings.tables.rna.csv": 'r = "datasets::iris"'}, "tables"),
        ({"settings.tables.rna.csv": 'kernel = true, ids = "../job.json"'}, "tables"),
        ({"settings.tables.rna.csv": "skip ="}, "tables"),
    ],
)
def test_a_bad_value_cannot_start(post, services, change, field):
    assert list(errors(post("/", KMEANS | {"tables": upload("rna.csv")} | change))) == [field]
    assert post(f"/jobs/{only_job(services).id}/start").status_code == 409


@pytest.mark.parametrize(
    ("table", "form", "said"),
    [
        (TABLE.replace("s7,9", "s7,NA"), KMEANS, "missing or infinite values, the first in row s7"),
        (
            TABLE[: TABLE.index("s5")],
            {"method.py:kpca": "on", "py:kpca.dims": "6", "py:kpca.k": "2"},
            "dims must be at most the 5 rows",
        ),
    ],
    ids=["missing value", "first step of a chain"],
)
def test_data_that_a_method_would_refuse_cannot_start(post, table, form, said):
    (message,) = errors(post("/", form | {"tables": upload("rna.csv", table)})).values()
    assert said in message


def test_files_are_kept_while_the_form_is_put_right(post, services):
    survival = upload("os.csv", "id,t,d\n" + "".join(f"s{n},{n + 1},1\n" for n in range(12)))
    tables = [upload("a.csv"), upload("b.csv", "broken"), upload("c.csv")]
    assert "survival" in errors(post("/", KMEANS | {"tables": tables, "survival": survival}))
    job = only_job(services)
    fixes = {"settings.survival.os.csv": 'time = "t", event = "d"', "remove": "tables.c.csv"}
    answer = post(f"/jobs/{job.id}/form", KMEANS | fixes | {"tables": upload("b.csv")})
    assert answer.status_code == 303
    (dataset,) = study_of(services)["datasets"]
    assert dataset["views"] == {"a": {"file": "a.csv"}, "b": {"file": "b.csv"}}
    assert dataset["survival"] == {"file": "os.csv", "time": "t", "event": "d"}
    assert not (services.jobs.inputs(job) / "c.csv").exists()


def test_two_files_of_one_name_stay_apart(post, services):
    other = TABLE.replace("a,b,c", "x,y,z")
    post("/", KMEANS | {"tables": [upload("all.csv"), upload("all.csv", other)]})
    folder = services.jobs.inputs(only_job(services))
    views = study_of(services)["datasets"][0]["views"].values()
    assert [(folder / view["file"]).read_text() for view in views] == [TABLE, other]


def test_kernels_are_read_with_their_identifiers(post, services):
    x = np.random.default_rng(0).normal(size=(12, 5))
    assert list(errors(post("/", RMKL | {"kernels": upload("k.mat", mat(x @ x.T))}))) == ["ids"]
    path = f"/jobs/{only_job(services).id}/form"
    short = post(path, RMKL | {"ids": upload("ids.txt", IDS[3:])})
    assert "11 identifiers" in errors(short)["kernels"]
    answer = post(path, RMKL | {"ids": upload("ids.txt", IDS)}, follow_redirects=True)
    assert "12 samples × 12 columns" in answer.text
    assert list(errors(post(path, KMEANS))) == ["py:kmeans"]


@given(st.text(min_size=1) | st.sampled_from(["../x.py", "study.toml", ".Rprofile", "~", "a.R"]))
def test_any_name_gives_a_data_file_inside_the_folder(tmp_path_factory, name):
    folder = tmp_path_factory.mktemp("kept")
    kept = keep(FileStorage(BytesIO(b"x"), name), "tables", folder)
    assert [path.name for path in folder.iterdir()] == [kept.file]
    assert not kept.file.startswith((".", "~", "-"))
    assert not kept.file.lower().endswith((".py", ".r", ".toml", ".so", ".pth"))


def test_uploads_past_a_limit_are_refused_before_a_job_is_made(post, services):
    large = post("/", KMEANS | {"tables": upload("a.csv", "0" * 10**6)})
    many = post("/", KMEANS | {"tables": [upload("a.csv") for _ in range(MOST_FILES + 1)]})
    assert large.status_code == many.status_code == 413
    assert "1 MB in all" in large.text
    assert MOST_READERS == 3
    with services.reader.place(), services.reader.place(), services.reader.place():
        assert post("/", KMEANS | {"tables": upload("a.csv")}).status_code == 429
    assert services.jobs.newest_first() == []


def test_the_size_limit_holds_across_attempts(post, services):
    post("/", {"tables": upload("a.csv", "0" * 600_000)})
    again = post(f"/jobs/{only_job(services).id}/form", {"tables": upload("b.csv", "1" * 600_000)})
    assert "1 MB in all" in errors(again)["data"]


def test_a_choice_that_would_have_no_effect_is_pointed_out():
    bundled = Form({"bundled": "on", "prepare": "zscore"} | RMKL, [])
    misplaced = Form(RMKL, [Upload(field="tables", name="a_kernel.mat", file="a_kernel.mat")])
    for form in (bundled, misplaced):
        form.study(Limits())
    assert "only to uploaded feature tables" in bundled.errors["data"]
    assert "is a kernel" in misplaced.errors["tables"]
