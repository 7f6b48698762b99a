# Writes the files beside it. Their data are made up.
suppressMessages({
  library(Matrix)
  library(MultiAssayExperiment)
})
x <- matrix(1:12, 4, dimnames = list(paste0("g", 1:4), paste0("s", 1:3)))
samples <- DataFrame(
  time = c(5, 6, 7), event = c(1L, 0L, NA), grade = factor(c("b", "a", "b")),
  seen = as.Date(c("2020-01-02", NA, "2021-03-04")), batch = Rle(c("u", "u", "v")),
  row.names = colnames(x)
)
samples$treatments <- list(1:2, 3, 4)
assays <- list(counts = x, twice = Matrix(2 * x, sparse = TRUE))
saveRDS(SummarizedExperiment(assays, colData = samples), "summarized.rds")

ranges <- setNames(GRanges("chr1", IRanges(1:4, width = 5)), rownames(x))
saveRDS(SummarizedExperiment(list(unname(x)), rowRanges = ranges, colData = samples), "ranged.rds")

protein <- matrix(c(0.5, 1.5, 2.5, 3.5), 2, dimnames = list(c("p1", "p2"), c("run2", "run1")))
patients <- samples[1:3]
rownames(patients) <- c("A", "B", "C")
links <- DataFrame(
  assay = factor(rep(c("rna", "protein"), c(3, 2))), primary = c("A", "B", "C", "C", "A"),
  colname = c(colnames(x), colnames(protein))
)
experiments <- list(rna = SummarizedExperiment(assays), protein = protein)
saveRDS(MultiAssayExperiment(experiments, patients, links), "multi_assay.rds")

general <- Matrix(c(0, 1, 0, 2, 0, NA), 2, sparse = TRUE, dimnames = list(c("a", "b"), NULL))
symmetric <- Matrix(c(1, 2, 0, 2, 0, 0, 0, 0, 3), 3, sparse = TRUE)
unit <- diagN2U(Matrix(c(1, 0, 0, 5, 1, 0, 0, 0, 1), 3, sparse = TRUE))
saveRDS(list(
  C = general, T = as(general, "TsparseMatrix"), R = as(general, "RsparseMatrix"),
  dense = as(general, "denseMatrix"), symmetric = symmetric, pattern = as(symmetric, "nMatrix"),
  unit = unit, ranges = ranges, code = compiler::cmpfun(function(x) x)
), "sparse.rds")

visits <- data.frame(
  id = c("a", "b"), day = as.Date(c("2020-02-29", NA)),
  at = as.POSIXct(c("2020-01-01 23:30", NA), tz = "America/New_York"),
  waited = as.difftime(c(3, 4), units = "days")
)
saveRDS(visits, "dates.rds")
saveRDS(list(x, named = 2 * x, 3 * x), "partly_named.rds")
