fit <- function(x, dims, metric, init, maxit, tol, p) {
  scaled <- function(...) {
    MASS::isoMDS(as_distances(x, metric), ..., k = dims, maxit = maxit, trace = FALSE, tol = tol,
                 p = p)
  }
  result <- if (is.null(init)) scaled() else scaled(y = init)
  list(embedding = result$points, stress = result$stress)
}
