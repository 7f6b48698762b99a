# The arguments of a function, and of its default method if it is a generic.
argument_names <- function(name) {
  parts <- strsplit(name, "::", fixed = TRUE)[[1]]
  scope <- if (length(parts) == 2) asNamespace(parts[1]) else parent.env(parent.env(environment()))
  name <- parts[length(parts)]
  found <- if (length(parts) == 2) getExportedValue(scope, name) else NULL
  if (is.null(found)) found <- get(name, scope, mode = "function")
  functions <- list(found, get0(paste0(name, ".default"), scope, mode = "function"))
  # args() gives the formals of a primitive too.
  formal_names <- function(f) if (!is.null(args(f))) names(formals(args(f)))
  I(unique(as.character(unlist(lapply(Filter(is.function, functions), formal_names)))))
}
