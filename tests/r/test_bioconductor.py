"""Classes from Bioconductor and CRAN. Their wire forms are stored, for an R that lacks them.

To store them anew, delete s4_wires.json and run these tests with an R that has the packages.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import omiparity as op
from omiparity.adapters.r import values
from omiparity.adapters.r.literals import r_literal
from omiparity.adapters.r.session import Call, session_for
from omiparity.adapters.r.values import decode, encode, is_matrix
from tests.r.support import answer, assert_same, evaluate

STORED = Path(__file__).with_name("s4_wires.json")
PACKAGES = ["DESeq2", "edgeR", "Biostrings", "MultiAssayExperiment", "bit64"]
GENES, SAMPLES = [f"g{number}" for number in range(8)], list("abcd")
COUNTS = pd.DataFrame(np.arange(1, 33).reshape(8, 4) ** 2 % 47 + 5, GENES, SAMPLES)
META = pd.DataFrame({"arm": pd.Categorical(list("uuvv"))}, SAMPLES)
OBJECTS = """
    dds <- DESeqDataSetFromMatrix(counts, meta, design)
    dds <- suppressMessages(DESeq(dds, fitType = "mean", quiet = TRUE))
    ranges <- GRanges(c(a = "chr1:5-9:+", a = "chr2:1-2"), score = c(0.5, 2))
    list(
      dds = dds, results = results(dds), results_by_r = as.data.frame(results(dds)),
      fit = limma::lmFit(log(counts), model.matrix(design, meta)),
      decided = limma::decideTests(limma::eBayes(limma::lmFit(log(counts)))),
      offset = edgeR::glmFit(counts, dispersion = 0.1)$offset,
      dge = edgeR::DGEList(counts, group = meta$arm),
      experiment = SummarizedExperiment(list(n = counts[1:2, ]), rowRanges = unname(ranges)),
      eset = ExpressionSet(counts, AnnotatedDataFrame(meta)),
      table = DataFrame(run = Rle(c("x", "x")), at = granges(ranges, use.names = FALSE),
                        ids = IntegerList(1:2, 3L), inner = I(DataFrame(k = 1:2)),
                        row.names = c("r", "r")),
      multi = MultiAssayExperiment::MultiAssayExperiment(list(rna = counts), meta),
      rle = Rle(factor(c("b", "b", "a"))), ranges = ranges, intervals = IRanges(2, 4),
      by_name = GRangesList(one = ranges[1]), dna = Biostrings::DNAStringSet(c(s = "ACG")),
      delayed = DelayedArray::DelayedArray(diag(2)) + 1,
      big = bit64::as.integer64(c("9007199254740993", NA, "-1")))"""


def live_objects():
    arguments = {"counts": op.matrix(COUNTS), "meta": META, "design": op.Formula("~ arm")}
    return session_for(PACKAGES).call(Call(code=op.R(OBJECTS, "DESeq2"), kwargs=arguments)).value


def from_json(stored):
    kind, payload, attributes = stored
    if kind == "list":
        payload = list(map(from_json, payload))
    elif isinstance(payload, str):
        payload = bytes.fromhex(payload)
    return kind, payload, {name: from_json(item) for name, item in attributes.items()}


@pytest.fixture(
    scope="module", params=[pytest.param("live", marks=pytest.mark.live_r(*PACKAGES)), "stored"]
)
def objects(request):
    if request.param == "stored":
        return decode(from_json(json.loads(STORED.read_text())))
    wires = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(values, "decode", lambda wire, **_: decode(wires.append(wire) or wire))
        found = live_objects()
    if not STORED.exists():
        wire = wires[-1][1][wires[-1][2]["names"][1].index("value")]
        STORED.write_text(json.dumps(wire, default=bytes.hex) + "\n")
    return found


def test_all_survive_a_recording(objects):
    assert_same(decode(encode(objects)), objects)


def test_deseq_results_are_a_table(objects):
    assert_frame_equal(objects["results"], objects["results_by_r"])
    assert objects["results"].index.tolist() == GENES


def test_an_experiment_arrives_by_its_parts(objects):
    dds = objects["dds"]
    assert is_matrix(dds["assays"]["counts"])
    assert_frame_equal(dds["assays"]["counts"], COUNTS)
    assert_frame_equal(dds["colData"][["arm"]], META)
    assert_array_equal(dds["rowData"]["baseMean"], objects["results"]["baseMean"])
    assert dds["design"] is None
    assert "rowRanges" not in dds
    assert objects["experiment"]["rowRanges"]["end"].tolist() == [9, 2]
    assert objects["experiment"]["rowData"]["score"].tolist() == [0.5, 2]
    assert_frame_equal(objects["eset"]["assays"]["exprs"], COUNTS)
    assert_frame_equal(objects["eset"]["colData"], META)
    assert_frame_equal(objects["multi"]["ExperimentList"]["rna"], COUNTS)
    assert_frame_equal(objects["multi"]["colData"], META)


def test_list_based_classes_are_lists(objects):
    logs = np.log(COUNTS)
    change = logs[["c", "d"]].mean(axis=1) - logs[["a", "b"]].mean(axis=1)
    assert objects["fit"]["coefficients"]["armv"].to_dict() == pytest.approx(change.to_dict())
    assert list(objects["dge"]) == ["counts", "samples"]
    assert objects["dge"]["samples"]["lib.size"].to_dict() == COUNTS.sum().to_dict()


def test_classes_of_matrices_are_matrices(objects):
    assert objects["decided"].index.tolist() == GENES
    assert np.asarray(objects["offset"]) == pytest.approx(np.log([COUNTS.sum()] * len(GENES)))


def test_vectors_and_ranges(objects):
    assert_same(objects["rle"], pd.Categorical(["b", "b", "a"]))
    assert objects["ranges"].reset_index().to_numpy().tolist() == [
        ["a", "chr1", 5, 9, 5, "+", 0.5],
        ["a", "chr2", 1, 2, 2, "*", 2],
    ]
    assert objects["intervals"].to_dict("list") == {"start": [2], "end": [4], "width": [3]}
    assert objects["by_name"]["one"]["start"].tolist() == [5]
    assert objects["dna"].to_dict() == {"s": "ACG"}
    assert objects["delayed"].tolist() == [[2, 1], [1, 2]]
    assert objects["big"].tolist() == [2**53 + 1, None, -1]


def test_columns_of_any_class(objects):
    table = objects["table"]
    assert table.index.tolist() == ["r", "r"]
    assert table[["run", "at.start", "inner.k"]].to_numpy().tolist() == [["x", 5, 1], ["x", 1, 2]]
    assert_same(table["ids"].tolist(), [np.array([1, 2]), 3])


@pytest.mark.live_r("bit64")
def test_integers_that_no_double_holds_reach_r_whole():
    x = np.ma.MaskedArray([2**53 + 1, 0, -1], [False, True, False])
    for code in "x", r_literal(x):
        found = evaluate(f"as.character({code})", "bit64", x=x)
        assert found.tolist() == ["9007199254740993", None, "-1"]


@pytest.mark.live_r("DESeq2")
def test_set_up_errors_are_found_behind_s4_dispatch_and_biocparallel():
    for code in "counts(typo)", "BiocParallel::bplapply(1, function(i) typo, BPPARAM = serial)":
        with pytest.raises(op.RSetupError, match="typo"):
            evaluate(code, "DESeq2", serial=op.R("BiocParallel::SerialParam()"))


@pytest.mark.live_r("data.table")
def test_fread_is_watched(tmp_path):
    path = tmp_path.resolve() / "w.csv"
    with pytest.raises(op.RSetupError, match="does not exist"):
        evaluate("fread(path)", "data.table", path=path)
    path.write_text("w\n2\n")
    for code in "fread(path)", "data.table::fread(file = path)":
        assert answer(code, "data.table", path=path).files == (str(path),)
    assert answer("fread('w\n2\n')", "data.table").files == ()
