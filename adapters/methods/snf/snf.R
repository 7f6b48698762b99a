# Also serves r:spectral, which is the case of one view.
fit <- function(x, k, neighbours, share, sigma, squared, k_rule, k_max, t) {
  views <- if (is.list(x)) unname(x) else list(x)
  n <- nrow(views[[1]])
  if (!is.null(share)) neighbours <- max(round(share * n), 2)
  networks <- lapply(views, function(view) {
    gaps <- if (is_kernel(view)) {
      pmax(outer(diag(view), diag(view), "+") - 2 * view, 0)
    } else {
      SNFtool::dist2(view, view)
    }
    SNFtool::affinityMatrix(matrix(if (squared) gaps else sqrt(gaps), n), neighbours, sigma)
  })
  network <- if (length(views) > 1) SNFtool::SNF(networks, neighbours, t) else networks[[1]]
  if (is.null(k)) {
    estimates <- SNFtool::estimateNumberOfClustersGivenGraph(network, 2:min(k_max, n - 1))
    k <- estimates[[c(rotation = "Rotation cost best", eigengap = "Eigen-gap best")[k_rule]]]
  }
  list(labels = SNFtool::spectralClustering(network, k), k = as.integer(k), W = network)
}
