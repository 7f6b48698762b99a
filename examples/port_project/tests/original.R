robust_scores <- function(x, limit = 3) {
  spread <- apply(x, 2, mad)
  scores <- sweep(sweep(x, 2, apply(x, 2, median)), 2, spread, "/")
  list(scores = scores, spread = spread, n.outliers = rowSums(abs(scores) > limit, na.rm = TRUE))
}
