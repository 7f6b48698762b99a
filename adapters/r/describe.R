describe <- function() {
  packages <- utils::installed.packages(noCache = TRUE)
  packages <- packages[!duplicated(packages[, "Package"]), , drop = FALSE]
  list(version = paste(R.version$major, R.version$minor, sep = "."),
       platform = R.version$platform,
       home = R.home(),
       blas = extSoftVersion()[["BLAS"]],
       packages = as.list(packages[, "Version"]))
}
