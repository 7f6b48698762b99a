"""Differential expression: DESeq2, limma and edgeR."""

import edgepython
import pylimma
from pydeseq2.dds import DeseqDataSet
from pydeseq2.ds import DeseqStats
from pydeseq2.preprocessing import deseq2_norm

import omiparity as op

DESEQ = op.R("results(DESeq(DESeqDataSetFromMatrix(counts, samples, design)))", "DESeq2")


def test_pydeseq2_size_factors(parity, counts):
    def pydeseq2_norm(counts):
        return deseq2_norm(counts.T)[1]

    parity(pydeseq2_norm, "DESeq2::estimateSizeFactorsForMatrix", args={"counts": counts})


def test_pydeseq2_results(parity, counts, samples):
    def pydeseq2(counts, samples, design):
        dds = DeseqDataSet(counts=counts.T, metadata=samples, design=design, n_cpus=1)
        dds.deseq2()
        stats = DeseqStats(dds, contrast=["arm", "b", "a"], n_cpus=1)
        stats.summary()
        return stats.results_df

    args = {"counts": counts, "samples": samples, "design": op.Formula("~ arm")}
    fields = dict.fromkeys(["log2FoldChange", "lfcSE", "stat"], op.close(rtol=0.01, atol=1e-4))
    fields |= dict.fromkeys(["pvalue", "padj"], op.close(rtol=0.05, outliers=0.05))
    fields["*"] = op.known("stops at a singular design", cases="unused level")
    parity(pydeseq2, DESEQ, args=args, fields=fields, battery=["all-zero row", "unused level"])


def test_pylimma_top_table(parity, expression, samples):
    def pylimma_table(y, design):
        return pylimma.top_table(pylimma.e_bayes(pylimma.lm_fit(y, design)), 1, number=len(y))

    design = parity.call_r(op.R("model.matrix(~ arm + batch, samples)"), args={"samples": samples})
    r = op.R("topTable(eBayes(lmFit(y, design)), 2, number = Inf)", "limma")
    args = {"y": expression, "design": design}
    parity(pylimma_table, r, args=args, names={"adj_p_value": "adj.P.Val"})


def test_edgepython_tmm(parity, counts):
    def edgepython_tmm(counts):
        return edgepython.calc_norm_factors(counts)

    r = op.R("calcNormFactors(counts)", "edgeR")
    parity(edgepython_tmm, r, args={"counts": counts}, cases={"shallow": {"counts": counts // 40}})
