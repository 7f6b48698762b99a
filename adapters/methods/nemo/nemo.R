# The three steps of nemo.clustering, called apart so that the network and k can be returned.
fit <- function(x, k, neighbours, k_max) {
  library(SNFtool) # NEMO calls its functions without importing them
  views <- lapply(unname(x), function(view) {
    matrix(t(view), ncol(view), dimnames = list(NULL, attr(view, "sample_rows")))
  })
  network <- NEMO::nemo.affinity.graph(views, if (is.null(neighbours)) NA else neighbours)
  if (is.null(k)) {
    utils::capture.output(k <- NEMO::nemo.num.clusters(network, 2:min(k_max, nrow(network) - 1)))
  }
  back <- order(as.integer(colnames(network)))
  list(labels = NEMO::spectralClustering(network, k)[back], k = as.integer(k),
       W = network[back, back])
}
