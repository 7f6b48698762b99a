fit <- function(x, k, method, weights, maxiter, nruns, popsize, mutations, reltol) {
  control <- list(maxiter = maxiter, nruns = nruns, popsize = popsize, mutations = mutations,
                  reltol = reltol)
  result <- skmeans::skmeans(x, k, method, weights = if (is.null(weights)) 1 else c(weights),
                             control = control)
  list(labels = result$cluster, prototypes = result$prototypes, value = result$value,
       model = result$prototypes)
}

# clue::cl_predict gives NA for a hard partition, so this takes the nearest prototype.
predict_rows <- function(model, new) {
  labels <- max.col(-skmeans::skmeans_xdist(new, model), "first")
  if (anyNA(labels)) stop("Zero rows and missing values are not allowed.")
  labels
}
