centre <- function(x) sweep(x, 2, colMeans(x))
