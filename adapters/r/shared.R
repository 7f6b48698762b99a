# Helpers that every adapter's script can call.

is_kernel <- function(x) isTRUE(attr(x, "precomputed_kernel"))

as_distances <- function(x, metric = "euclidean", p = 2) {
  if (inherits(x, "dist")) return(x)
  switch(metric,
    pearson = stats::as.dist(1 - stats::cor(t(x), use = "pairwise.complete.obs")),
    cosine = cosine_distances(x),
    stats::dist(x, metric, p = p)
  )
}

# Base R has no cosine distance. This is its definition over the columns that both rows have,
# with R's own matrix product, since a BLAS would make the last bits depend on the processor.
cosine_distances <- function(x) {
  before <- options(matprod = "internal")
  on.exit(options(before))
  present <- !is.na(x)
  x[!present] <- 0
  squares <- if (all(present)) matrix(rowSums(x^2), nrow(x), nrow(x)) else tcrossprod(x^2, present)
  stats::as.dist(1 - tcrossprod(x) / sqrt(squares * t(squares)))
}

# Some functions have no limit on their iterations, and on some data they cycle for ever.
within_cpu_limit <- function(name, seconds, value) {
  setTimeLimit(cpu = seconds, transient = TRUE)
  on.exit(setTimeLimit())
  withCallingHandlers(value, error = function(condition) {
    if (conditionMessage(condition) == gettext("reached CPU time limit", domain = "R")) {
      stop(sprintf("%s did not settle in %.0f s: on some data it never does.", name, seconds))
    }
  })
}

# As lapply, but every call finds the generator as the first did, and so gives what it would alone.
from_same_seed <- function(values, f) {
  state <- .Random.seed
  lapply(values, function(value) {
    assign(".Random.seed", state, globalenv())
    f(value)
  })
}

# k-means, by default with the k of the highest mean silhouette, and the smaller of equals.
silhouette_kmeans <- function(scores, k, k_max, nstart) {
  clusters <- function(k) stats::kmeans(scores, k, iter.max = 100, nstart = nstart)$cluster
  choice <- list()
  if (is.null(k)) {
    state <- .Random.seed
    tried <- 2:max(min(k_max, nrow(scores) - 1, nrow(unique(scores))), 2)
    gaps <- stats::dist(scores)
    widths <- unlist(from_same_seed(tried, function(k) {
      mean(cluster::silhouette(suppressWarnings(clusters(k)), gaps)[, "sil_width"])
    }))
    k <- tried[which.max(widths)]
    choice <- list(k_tried = I(tried), k_silhouette = I(widths))
    assign(".Random.seed", state, globalenv())
  }
  c(list(labels = clusters(k), embedding = scores, k = as.integer(k)), choice)
}
