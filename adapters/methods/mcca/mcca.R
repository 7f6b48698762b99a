fit <- function(x, k, dims, penalty, niter, standardize, k_max, nstart) {
  n <- nrow(x[[1]])
  widths <- vapply(x, ncol, 1L)
  count <- if (is.null(dims)) min(15, n - 1, widths) else dims
  if (is.null(penalty)) penalty <- pmin(4, sqrt(widths))
  found <- PMA::MultiCCA(unname(x), penalty, niter = niter, ncomponents = count, trace = FALSE,
                         standardize = standardize)
  scores <- (if (standardize) scale(x[[1]]) else x[[1]]) %*% found$ws[[1]]
  if (is.null(dims) && count > 2) {
    variances <- apply(scores, 2, stats::var)
    drops <- -diff(variances[-1])
    scores <- scores[, seq_len(which.max(drops >= max(drops) - 1e-10 * max(variances)) + 1)]
  }
  c(silhouette_kmeans(scores, k, k_max, nstart),
    list(ws = do.call(rbind, found$ws), cors = I(found$cors)))
}
