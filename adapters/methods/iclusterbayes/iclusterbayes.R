# tune.iClusterBayes makes the same calls, but in forked processes and with another generator.
fit <- function(x, k, k_max, types, n_burnin, n_draw, prior_gamma, sdev) {
  views <- stats::setNames(x, paste0("dt", seq_along(x)))
  tried <- if (is.null(k)) 2:min(k_max, nrow(x[[1]]) - 1) else k
  fits <- from_same_seed(tried, function(k) {
    utils::capture.output(found <- do.call(iClusterPlus::iClusterBayes, c(views, list(
      type = rep_len(unlist(types), length(x)), K = k - 1, n.burnin = n_burnin, n.draw = n_draw,
      prior.gamma = rep(prior_gamma, 6), sdev = sdev
    ))))
    found
  })
  ratios <- vapply(fits, function(one) one$dev.ratio, 0)
  if (is.null(k) && all(is.na(ratios))) stop("No deviance ratio is defined on these data. Give k.")
  best <- if (is.null(k)) which.max(ratios) else 1
  list(labels = fits[[best]]$clusters, embedding = matrix(fits[[best]]$meanZ, nrow(x[[1]])),
       k = as.integer(tried[best]), k_tried = I(tried), k_deviance_ratio = I(ratios),
       BIC = fits[[best]]$BIC)
}
