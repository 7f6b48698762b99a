# Evaluates to the function with which the worker answers a request.
local({
  # A stored result is stale once any script behind it changes, however deeply it was sourced.
  note_file <- quote(if (!missing(file) && is.character(file)) {
    options(omiparity.sourced = union(getOption("omiparity.sourced"),
                                      normalizePath(file, mustWork = FALSE)))
  })
  for (reader in c("source", "sys.source")) {
    suppressMessages(trace(reader, note_file, print = FALSE, where = baseenv()))
  }

  # Each script sees the ones before it. They are read anew, so that an edit takes effect.
  load_scripts <- function(paths) {
    scope <- globalenv()
    for (path in paths) {
      scope <- new.env(parent = scope)
      source(path, local = scope, encoding = "UTF-8", chdir = TRUE)
    }
    scope
  }

  find_function <- function(request) {
    parts <- strsplit(request$name, "::", fixed = TRUE)[[1]]
    if (length(parts) == 2) return(getExportedValue(parts[1], parts[2]))
    get(request$name, load_scripts(request$scripts), mode = "function", inherits = FALSE)
  }

  # Arguments enter the call as symbols: functions that deparse their call would otherwise
  # print whole matrices.
  prepare <- function(request) {
    values <- request$arguments
    symbols <- lapply(sprintf("argument%d", seq_along(values)), as.name)
    frame <- list2env(stats::setNames(values, as.character(symbols)), parent = globalenv())
    frame$reference <- find_function(request)
    list(call = as.call(c(quote(reference), stats::setNames(symbols, names(values)))),
         frame = frame)
  }

  # Only data can cross. Code and environments become NULL, and an S4 object its slots.
  plain <- function(value) {
    if (isS4(value)) {
      slots <- attributes(value)
      slots$class <- NULL
      if (typeof(value) != "S4") slots$.Data <- value@.Data
      return(lapply(slots, plain))
    }
    if (is.complex(value)) return(list(real = Re(value), imaginary = Im(value)))
    if (is.null(value) || !(is.atomic(value) || is.list(value))) return(NULL)
    kept <- attributes(value)
    kept <- kept[names(kept) %in% c("names", "dim", "dimnames", "levels", "class", "row.names",
                                    "Size", "Labels")]
    # Setting attributes would copy the numbers.
    if (is.numeric(value) && !is.object(value) && length(kept) == length(attributes(value))) {
      return(value)
    }
    attributes(value) <- NULL
    if (is.list(value)) value <- lapply(value, plain)
    if (is.character(value)) value <- enc2utf8(value)
    attributes(value) <- kept
    value
  }

  function(request) {
    reply <- list(stage = "setup", warnings = character())
    keep_warning <- function(condition) {
      reply$warnings <<- union(reply$warnings, conditionMessage(condition))
      tryInvokeRestart("muffleWarning")
    }
    tryCatch({
      for (package in request$packages) loadNamespace(package)
      prepared <- prepare(request)
      if (!is.null(request$seed)) {
        set.seed(request$seed, "Mersenne-Twister", "Inversion", "Rejection")
      }
      reply$stage <- "call"
      start <- Sys.time()
      value <- withCallingHandlers(eval(prepared$call, prepared$frame), warning = keep_warning)
      reply$seconds <- as.numeric(Sys.time()) - as.numeric(start)
      if (!is.null(request$seed)) reply$next_runif <- stats::runif(1)
      # A model goes to the caller as bytes, so that it outlives this process.
      if (isTRUE(request$keep_model) && !is.null(value[["model"]])) {
        value[["model"]] <- serialize(value[["model"]], NULL, xdr = FALSE)
      }
      reply["value"] <- list(plain(value))
    }, error = function(condition) reply$error <<- conditionMessage(condition))
    reply
  }
})
