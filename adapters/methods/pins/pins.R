fit <- function(x, k, k_max, iter_max) {
  n <- nrow(x[[1]])
  # The package matches views by row name, and merges them into as many as 2 * kMax clusters.
  views <- lapply(unname(x), function(view) matrix(view, n, dimnames = list(seq_len(n), NULL)))
  settings <- list(k = k, kMax = max(min(k_max, (n - 1) %/% 2), 3), iterMax = iter_max,
                   verbose = FALSE)
  utils::capture.output(found <- if (length(views) == 1) {
    do.call(PINSPlus::PerturbationClustering, c(views, settings))$cluster
  } else {
    do.call(PINSPlus::SubtypingOmicsData, c(list(views), settings))$cluster2[rownames(views[[1]])]
  })
  labels <- match(found, unique(found))
  if (!is.null(k) && max(labels) != k) {
    warning(sprintf("PINS gave %d clusters, though k is %d.", max(labels), k))
  }
  list(labels = labels, k = max(labels))
}
