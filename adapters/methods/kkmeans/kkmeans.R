fit <- function(x, ...) {
  seconds <- 5 + 1e-6 * nrow(x)^2 * (20 + if (is_kernel(x)) 0 else ncol(x))
  within_cpu_limit("kkmeans", seconds, clustered(x, ...))
}

clustered <- function(x, k, kernel, ...) {
  if (is_kernel(x)) {
    result <- kernlab::kkmeans(kernlab::as.kernelMatrix(matrix(x, nrow(x))), k)
    return(list(labels = result@.Data, size = I(kernlab::size(result))))
  }
  kpar <- list(...)[names(formals(getExportedValue("kernlab", kernel)))]
  if (any(vapply(kpar, is.null, NA))) kpar <- "automatic"
  utils::capture.output(result <- kernlab::kkmeans(x, k, kernel = kernel, kpar = kpar))
  list(labels = result@.Data, sigma = kernlab::kpar(kernlab::kernelf(result))$sigma,
       centers = kernlab::centers(result), withinss = I(kernlab::withinss(result)),
       size = I(kernlab::size(result)))
}
