fit <- function(x, method, abs) {
  list(distances = I(as.vector(MKmisc::corDist(x, method, abs = abs))))
}
