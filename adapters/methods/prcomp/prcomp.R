fit <- function(x, dims, center, scale, tol) {
  # New rows come without names, already in the order of the columns.
  result <- stats::prcomp(unname(x), center = center, scale. = scale, tol = tol, rank. = dims)
  list(embedding = result$x, sdev = I(result$sdev), rotation = result$rotation,
       center = if (center) I(result$center), scale = if (scale) I(result$scale), model = result)
}

transform_rows <- function(model, new) stats::predict(model, new)
