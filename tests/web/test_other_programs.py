"""Files that LibreOffice 7.4 and Octave 7.3 wrote, by the two scripts in ``files``."""

from pathlib import Path

import numpy as np
import pytest

from tests.web.support import upload

FILES = Path(__file__).with_name("files")
PATIENTS = [f"P{n}" for n in range(1, 13)]
GENES = ["TP53", "EGFR", "MYC", "KRAS"]
X = np.array([[n % 3 * j + n * n * j % 7 / 8 for j in range(1, 5)] for n in range(1, 13)])


def sent(name):
    return upload(name, (FILES / name).read_bytes())


def assert_follow_up(dataset):
    assert dataset.survival["time"].tolist() == [n * 10.5 for n in range(1, 13)]
    assert dataset.survival["event"].tolist() == [0, 1] * 6


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_two_sheets_of_a_workbook(read, dataset, kind):
    page = read(tables=sent(f"cohort.{kind}"))
    page = page.choose(page.cards[0], "'RNA'").press("Read again")
    page = page.press("Use another part of this file")
    page.choose(page.cards[1], "'Suivi'").choose(page.cards[1].header, "Survival")
    found = dataset(page.press("Read again"))
    expected = X.copy()
    expected[-1, -1] = X[:-1, -1].mean()  # #DIV/0! is filled in
    view = found.views["cohort_RNA"]
    assert (list(view.index), list(view)) == (PATIENTS, GENES)
    np.testing.assert_allclose(view, expected, rtol=1e-14)
    assert_follow_up(found)


def test_a_csv_in_a_windows_encoding(read, dataset):
    table = "cohort-Suivi.csv"
    page = read(tables=sent("cells.mat"), survival=sent(table), clinical=sent(table))
    for question in page.html.select(".question"):
        page.choose(question, "western")
    found = dataset(page.press("Read again"))
    assert found.clinical["région"].tolist() == ["Côte", "Côte", "Forêt"] * 4
    assert_follow_up(found)


@pytest.mark.parametrize("name", ["cells", "characters"])
def test_a_matrix_with_its_names(read, dataset, name):
    view = dataset(read(tables=sent(f"{name}.mat"))).views[name]
    assert list(view.index) == PATIENTS
    np.testing.assert_array_equal(view, X)


def test_two_matrices_of_a_structure(read, dataset):
    page = read(tables=[sent("structure.mat"), sent("structure.mat")])
    page.choose(page.cards[0], "study$rna").choose(page.cards[1], "study$protein")
    rna, protein = dataset(page.press("Read again")).views.values()
    assert list(protein.index) == PATIENTS
    np.testing.assert_array_equal(rna, X)
    np.testing.assert_array_equal(protein, 2 * X)


@pytest.mark.parametrize("version", ["v6", "v7"])
def test_a_kernel(read, dataset, version):
    page = read(kernels=sent(f"kernel-{version}.mat"), ids=upload("ids.txt", "\n".join(PATIENTS)))
    (kernel,) = dataset(page).views.values()
    assert list(kernel.index) == PATIENTS
    np.testing.assert_array_equal(kernel, X @ X.T)


def test_octaves_own_text_format_is_answered_with_how_to_save(read):
    assert "-v7" in read(kernels=sent("kernel-text.mat")).errors["kernels"]
