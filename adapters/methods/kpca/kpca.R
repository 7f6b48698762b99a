fit <- function(x, dims, kernel, th, ...) {
  features <- if (is.null(dims)) 0 else dims
  model <- if (is_kernel(x)) {
    kernlab::kpca(kernlab::as.kernelMatrix(matrix(x, nrow(x))), features = features, th = th)
  } else {
    make <- getExportedValue("kernlab", kernel)
    chosen <- do.call(make, list(...)[names(formals(make))])
    kernlab::kpca(x, kernel = chosen, features = features, th = th)
  }
  list(embedding = kernlab::rotated(model), eig = I(kernlab::eig(model)),
       pcv = kernlab::pcv(model), model = model)
}

transform_rows <- function(model, new) kernlab::predict(model, new)
