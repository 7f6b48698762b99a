# The arguments of a function, and of its default method if it is a generic.
argument_names <- function(name) {
  parts <- strsplit(name, "::", fixed = TRUE)[[1]]
  scope <- if (length(parts) == 2) asNamespace(parts[1]) else parent.env(parent.env(environment()))
  name <- parts[length(parts)]
  functions <- list(get(name, scope, mode = "function"),
                    get0(paste0(name, ".default"), scope, mode = "function"))
  I(as.character(unlist(lapply(Filter(is.function, functions), function(f) names(formals(f))))))
}
