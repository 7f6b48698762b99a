fit <- function(x, k, xdim, ydim, topo, neighbourhood_fct, toroidal, rlen, alpha, radius,
                dist_fcts, mode, init) {
  sides <- if (is.null(k)) c(xdim, ydim) else c(k, 1)
  grid <- kohonen::somgrid(sides[1], sides[2], topo, neighbourhood_fct, toroidal)
  # som tells its defaults by the arguments that are missing.
  optional <- Filter(length, list(radius = unlist(radius), dist.fcts = dist_fcts, init = init))
  map <- do.call(kohonen::som, c(list(x, grid, rlen, unlist(alpha), mode = mode), optional))
  map$data <- NULL
  list(labels = map$unit.classif, codes = map$codes[[1]], distances = I(map$distances),
       changes = I(c(map$changes)), radius = unname(map$radius), model = map)
}

predict_rows <- function(model, new) {
  if (!all(is.finite(new))) stop("The new rows have missing or infinite values.")
  set.seed(0)  # ties between units are drawn
  as.integer(kohonen::map(model, new)$unit.classif)
}
