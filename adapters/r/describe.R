describe <- function() {
  packages <- utils::installed.packages(noCache = TRUE)
  packages <- packages[!duplicated(packages[, "Package"]), , drop = FALSE]
  list(version = paste(R.version$major, R.version$minor, sep = "."),
       platform = R.version$platform,
       home = R.home(),
       blas = extSoftVersion()[["BLAS"]],
       packages = as.list(packages[, "Version"]))
}

# A package that is installed later in an earlier library would take a loaded one's place.
used_files <- function() {
  folders <- outer(.libPaths(), loadedNamespaces(), file.path)
  I(c(getOption("omiparity.sourced"), file.path(folders, "DESCRIPTION")))
}
