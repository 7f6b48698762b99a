fit <- function(x, dims, metric, p, add) {
  result <- stats::cmdscale(as_distances(x, metric, p), dims, eig = TRUE, add = add)
  list(embedding = result$points, eig = result$eig, ac = result$ac, GOF = result$GOF)
}
