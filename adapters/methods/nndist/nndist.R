fit <- function(x, neighbor) {
  x <- unname(x)
  points <- if (ncol(x) == 2) x else spatstat.geom::ppx(as.data.frame(x))
  # nndist returns k = c(2, 1) in rising order, so the columns are chosen here.
  nearest <- matrix(spatstat.geom::nndist(points, k = seq_len(max(neighbor))), nrow(x))
  list(nndist = if (length(neighbor) == 1) I(nearest[, neighbor])
                else nearest[, neighbor, drop = FALSE])
}
