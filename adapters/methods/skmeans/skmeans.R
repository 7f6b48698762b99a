fit <- function(x, k, method, weights, maxiter, nruns, popsize, mutations, reltol) {
  control <- list(maxiter = maxiter, nruns = nruns, popsize = popsize, mutations = mutations,
                  reltol = reltol)
  weights <- if (is.null(weights)) 1 else c(weights)
  searches <- if (method == "genetic") popsize * max(maxiter, 12) else nruns
  seconds <- 4 + searches * (0.01 + 1e-7 * nrow(x) * (k + 10) * (ncol(x) + 100))
  result <- within_cpu_limit("skmeans", seconds,
                             skmeans::skmeans(x, k, method, weights = weights, control = control))
  list(labels = result$cluster, prototypes = result$prototypes, value = result$value,
       model = result$prototypes)
}

# clue::cl_predict gives NA for a hard partition, so this takes the nearest prototype.
predict_rows <- function(model, new) {
  labels <- max.col(-skmeans::skmeans_xdist(new, model), "first")
  if (anyNA(labels)) stop("Zero rows and missing values are not allowed.")
  labels
}
