fit <- function(x, metric, p) {
  distances <- as_distances(x, metric, p)
  attributes(distances) <- list(class = "AsIs")
  list(distances = distances)
}
