fit <- function(x, k, modelNames, bic_table) {
  arguments <- list(x = x, k = unlist(k), models = unique(unlist(modelNames)))
  # Mclust looks for mclustBIC from its caller, which would otherwise need the package attached.
  call <- quote(Mclust(x, G = k, modelNames = models, verbose = FALSE))
  result <- eval(call, arguments, asNamespace("mclust"))
  if (is.null(result)) {
    stop("No model could be fitted: each has a singular covariance or an empty component.")
  }
  fitted <- result$parameters
  list(labels = result$classification, modelName = result$modelName, G = as.integer(result$G),
       loglik = result$loglik, df = as.integer(result$df), bic = unname(result$bic),
       icl = unname(result$icl), z = result$z, pro = I(fitted$pro),
       mean = t(matrix(fitted$mean, result$d)), sigma = covariances(result),
       BIC = if (bic_table) matrix(result$BIC, nrow(result$BIC)),
       model = list(result = without_matrices(result),
                    varying = apply(x, 2, function(column) min(column) < max(column))))
}

is_diagonal <- function(result) result$d == 1 || endsWith(result$modelName, "I")

# A row for each component: its variances, or its matrix if the model has covariances.
covariances <- function(result) {
  variance <- result$parameters$variance
  if (result$d == 1) return(matrix(variance$sigmasq, result$G))
  if (is_diagonal(result)) t(apply(variance$sigma, 3, diag)) else aperm(variance$sigma, c(3, 1, 2))
}

# Diagonal models predict without their d × d matrices, which for wide data take gigabytes.
without_matrices <- function(result) {
  if (is_diagonal(result)) result$parameters$variance[c("sigma", "Sigma")] <- NULL
  result
}

predict_rows <- function(model, new) {
  new <- new[, model$varying, drop = FALSE]
  if (!all(is.finite(new))) stop("The new rows have missing or infinite values.")
  as.integer(mclust::predict.Mclust(model$result, new)$classification)
}
