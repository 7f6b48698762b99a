# Runs kernlab's own code as far as the split that deals the rows to clusters.
fit <- function(x, k, kernel, ...) {
  input <- if (is_kernel(x)) "kernelMatrix" else "matrix"
  method <- eval(body(methods::getMethod(kernlab::kkmeans, input))[[2]][[3]])
  spy <- new.env(parent = asNamespace("kernlab"))
  environment(method) <- spy
  kpar <- list(...)[names(formals(getExportedValue("kernlab", kernel)))]
  if (any(vapply(kpar, is.null, NA))) kpar <- "automatic"
  callCC(function(leave) {
    spy$cat <- function(...) NULL
    spy$split <- function(rows, clusters) {
      groups <- base::split(rows, clusters)
      sigma <- if (!is_kernel(x)) dynGet("kpar")$sigma
      if (anyNA(sigma)) return(groups)  # on to R's own error
      start <- integer(length(rows))
      start[unlist(groups)] <- rep(seq_along(groups), lengths(groups))
      leave(list(labels = start, sigma = sigma))
    }
    if (is_kernel(x)) method(matrix(x, nrow(x)), k) else method(x, k, kernel = kernel, kpar = kpar)
  })
}
