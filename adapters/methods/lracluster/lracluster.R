fit <- function(x, k, dims, types, k_max, nstart) {
  views <- lapply(unname(x), t)
  ranks <- dims
  if (is.null(dims)) ranks <- seq_len(min(15, nrow(x[[1]]) - 1, sum(vapply(x, ncol, 1L))))
  fits <- from_same_seed(ranks, function(rank) {
    LRAcluster::LRAcluster(views, rep_len(unlist(types), length(x)), dimension = rank)
  })
  potentials <- vapply(fits, function(one) one$potential, 0)
  if (anyNA(potentials)) stop("The views do not tell any two samples apart.")
  best <- if (length(ranks) < 3) length(ranks) else which.min(diff(potentials, differences = 2)) + 1
  c(silhouette_kmeans(t(fits[[best]]$coordinate), k, k_max, nstart),
    list(dims_tried = I(ranks), potential = I(potentials)))
}
