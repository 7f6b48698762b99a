fit <- function(x, y, type, ...) {
  options <- Filter(Negate(is.null), list(...))
  if (!is.null(options$mask)) options$mask <- options$mask != 0
  classes <- levels(y)
  if (is.factor(y)) {
    # The formula interface's coding, without its slow model frame.
    options$softmax <- options$softmax || options$censored || length(classes) != 2
    options$entropy <- !options$softmax
    y <- if (options$softmax) nnet::class.ind(y) else as.integer(y) - 1
  }
  net <- do.call(nnet::nnet, c(list(quote(x), quote(y), trace = FALSE), options))
  net$lev <- classes
  list(n = as.integer(net$n), wts = I(net$wts), value = net$value,
       fitted_values = net$fitted.values, residuals = net$residuals,
       convergence = net$convergence, lev = classes, model = list(net = net, type = type))
}

predict_rows <- function(model, new) stats::predict(model$net, new, type = model$type)
