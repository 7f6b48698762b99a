# Finds the arguments that a function's `...` swallowed. In doubt, an argument counts as used.

# These reach the arguments in `...` without naming them.
READS_THE_CALL <- c("match.call", "sys.call", "sys.calls", "sys.frame", "environment", "nargs",
                    "NextMethod", "standardGeneric", "callNextMethod", "callGeneric", ".External2",
                    "...length", "...names", "...elt", "eval", "evalq", "get", "current_env",
                    "current_call")

bind_watched <- function(symbol, value, frame, evaluated) {
  force(symbol)
  force(value)
  delayedAssign(symbol, {
    evaluated[[symbol]] <- TRUE
    value
  }, assign.env = frame)
}

swallowed_arguments <- function(prepared) {
  arguments <- as.list(prepared$call)[-1]
  is_swallowed <- function(tag, symbol) {
    nzchar(tag) && is.null(prepared$evaluated[[as.character(symbol)]]) &&
      swallows(prepared$frame$reference, prepared$call, tag, prepared$values, prepared$frame)
  }
  tags <- as.character(names(arguments))
  tags[vapply(seq_along(tags), function(index) is_swallowed(tags[index], arguments[[index]]), NA)]
}

# Every call in `code`, also in the defaults of functions.
calls_in <- function(code) {
  parts <- Filter(function(part) is.call(part) || is.pairlist(part), as.list(code))
  c(if (is.call(code)) list(code), unlist(lapply(parts, calls_in), recursive = FALSE))
}

is_call_of <- function(call, names) is.name(call[[1]]) && as.character(call[[1]]) %in% names

# Whether `call` of `fun` leaves the argument `tag` in a `...` that nothing reads. `values` holds
# what the symbols in the call stand for, and `caller` is where S3 methods are looked up.
swallows <- function(fun, call, tag, values, caller, depth = 0) {
  if (typeof(fun) != "closure" || isS4(fun) || depth > 5) return(FALSE)
  matched <- tryCatch(as.list(match.call(fun, call, expand.dots = FALSE))[-1],
                      error = function(condition) NULL)
  if (!tag %in% names(matched[["..."]])) return(FALSE)
  calls <- c(calls_in(formals(fun)), calls_in(call("{", body(fun))))
  symbols <- unlist(lapply(calls, function(one) as.character(Filter(is.name, as.list(one)))))
  if (any(symbols %in% READS_THE_CALL | grepl("^[.][.][0-9]+$", symbols))) return(FALSE)
  # lapply() and its kin hand their dots on from compiled code.
  internals <- Filter(function(one) is_call_of(one, ".Internal"), calls)
  if (any(endsWith(as.character(unlist(lapply(internals, all.names))), "apply"))) return(FALSE)

  for (dispatch in Filter(function(one) is_call_of(one, "UseMethod"), calls)) {
    method <- chosen_method(fun, dispatch, matched, values, caller)
    if (!swallows(method, call, tag, values, caller, depth + 1)) return(FALSE)
  }
  assignments <- Filter(function(one) is_call_of(one, c("<-", "=", "<<-", "for")), calls)
  assigned <- unlist(lapply(assignments, function(one) all.vars(one[[2]])))
  unchanged <- matched[setdiff(names(matched), c("...", assigned))]
  is_dots <- function(part) identical(part, quote(...))
  for (inner in Filter(function(one) any(vapply(as.list(one), is_dots, NA)), calls)) {
    callee <- called_function(inner[[1]], environment(fun), c(assigned, names(formals(fun))))
    parts <- lapply(seq_along(inner)[-1], function(index) {
      if (is_dots(inner[[index]])) return(as.list(matched[["..."]]))
      known <- if (is.name(inner[[index]])) unchanged[[as.character(inner[[index]])]]
      stats::setNames(list(if (is.null(known)) quote(unknown) else known), names(inner)[index])
    })
    passed_on <- as.call(c(quote(callee), unlist(parts, recursive = FALSE)))
    if (!swallows(callee, passed_on, tag, values, environment(fun), depth + 1)) return(FALSE)
  }
  TRUE
}

called_function <- function(head, scope, local_names) {
  if (is.call(head) && is_call_of(head, c("::", ":::"))) {
    if (isNamespaceLoaded(as.character(head[[2]]))) {
      get0(as.character(head[[3]]), asNamespace(as.character(head[[2]])), mode = "function")
    }
  } else if (is.name(head) && !as.character(head) %in% local_names) {
    get0(as.character(head), scope, mode = "function")
  }
}

# The S3 method that `dispatch` runs, or NULL if that cannot be told.
chosen_method <- function(generic, dispatch, matched, values, caller) {
  first <- matched[[names(formals(generic))[1]]]
  if (length(dispatch) != 2 || !is.character(dispatch[[2]]) || !is.name(first) ||
        !as.character(first) %in% names(values)) {
    return(NULL)
  }
  registered <- topenv(environment(generic))[[".__S3MethodsTable__."]]
  for (name in paste(dispatch[[2]], c(.class2(values[[as.character(first)]]), "default"), sep = ".")) {
    method <- get0(name, caller, mode = "function")
    if (is.null(method)) method <- registered[[name]]
    if (!is.null(method)) return(method)
  }
}
