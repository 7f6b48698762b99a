as_tables <- function(x) {
  if (isS4(x) && !is.null(attr(x, "assayData"))) {
    # Read as attributes, so that an ExpressionSet needs no Biobase.
    return(list(exprs = attr(x, "assayData")$exprs, pData = attr(attr(x, "phenoData"), "data")))
  }
  if (is.list(x) && !is.data.frame(x)) {
    return(Filter(Negate(is.null), lapply(x, as_tables)))
  }
  if (is.data.frame(x) || is.atomic(x)) x
}

package_data <- function(package, name) {
  # One file may hold several objects, which the index lists as "object (file)".
  items <- utils::data(package = package)$results[, "Item"]
  objects <- sub(" .*", "", items)
  files <- sub(".*\\((.*)\\)", "\\1", items)
  if (!name %in% c(objects, files)) {
    stop("there is no such data set. The package has: ", toString(objects, width = 400))
  }
  found <- new.env()
  file <- if (name %in% objects) files[match(name, objects)] else name
  utils::data(list = file, package = package, envir = found)
  tables <- as_tables(if (name %in% ls(found)) found[[name]] else as.list(found))
  if (is.null(tables)) stop("it is not a matrix, a data frame or an ExpressionSet.")
  tables
}
