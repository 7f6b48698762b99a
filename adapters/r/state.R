# Keeps one call's packages, global variables and settings from reaching the next call.

state <- new.env()
state$loading <- FALSE

# Sys.getenv() sorts its answer, which would take longer than all else that is done here.
variables <- function() .Internal(Sys.getenv(character(), ""))
variable_names <- function(entries) sub("=.*", "", entries, useBytes = TRUE)

LOCALE_CATEGORIES <- c("LC_COLLATE", "LC_CTYPE", "LC_MONETARY", "LC_NUMERIC", "LC_TIME")

current_settings <- function() {
  list(search = search(), options = as.list(.Options), variables = variables(),
       locale = vapply(LOCALE_CATEGORIES, Sys.getlocale, ""), libraries = .libPaths())
}

replace_function <- function(name, scope, replacement) {
  locked <- bindingIsLocked(name, scope)
  unlockBinding(name, scope)
  assign(name, replacement, scope)
  if (locked) lockBinding(name, scope)
}

# A namespace is loaded once, so the settings that it adds must stay, and the random numbers that
# it draws must not set the first call apart from the others.
watch_namespaces <- function() {
  original <- loadNamespace
  replace_function("loadNamespace", baseenv(), function(package, ...) {
    if (!state$loading && !isNamespaceLoaded(as.character(package)[[1]])) {
      before <- current_settings()
      seed <- globalenv()$.Random.seed
      state$loading <- TRUE
      on.exit({
        state$loading <- FALSE
        if (!is.null(seed)) assign(".Random.seed", seed, globalenv())
        keep_added_settings(before, current_settings())
      })
    }
    original(package, ...)
  })
}

keep_added_settings <- function(before, after) {
  options <- after$options[!names(after$options) %in% names(before$options)]
  added <- after$variables[!variable_names(after$variables) %in% variable_names(before$variables)]
  for (name in intersect(c("bare", "attached"), names(state))) {
    state[[name]]$options[names(options)] <- options
    state[[name]]$variables <- union(state[[name]]$variables, added)
  }
}

restore_settings <- function(wanted) {
  for (name in search()[!search() %in% wanted$search]) {
    suppressWarnings(detach(name, character.only = TRUE, force = TRUE))
  }
  now <- current_settings()
  if (!identical(now$options, wanted$options)) {
    added <- setdiff(names(now$options), names(wanted$options))
    same <- mapply(identical, wanted$options, now$options[names(wanted$options)])
    options(c(wanted$options[!same], stats::setNames(vector("list", length(added)), added)))
  }
  if (!identical(now$variables, wanted$variables)) {
    Sys.unsetenv(variable_names(setdiff(now$variables, wanted$variables)))
    changed <- setdiff(wanted$variables, now$variables)
    values <- stats::setNames(sub("^[^=]*=", "", changed, useBytes = TRUE), variable_names(changed))
    if (length(values)) do.call(Sys.setenv, as.list(values))
    bindtextdomain(NULL)  # R caches its messages in the last LANGUAGE
  }
  for (category in LOCALE_CATEGORIES[now$locale != wanted$locale]) {
    suppressWarnings(Sys.setlocale(category, wanted$locale[[category]]))
  }
  if (!identical(now$libraries, wanted$libraries)) .libPaths(wanted$libraries)
}

# The random stream goes on from call to call, but only with R's default generators.
clear_workspace <- function() {
  names <- setdiff(names(globalenv()), ".Random.seed")
  if (any(startsWith(names, ".__"))) {  # S4 classes and methods, which R also caches
    methods::cacheMetaData(globalenv(), attach = FALSE)
  }
  if (length(names)) rm(list = intersect(names, names(globalenv())), envir = globalenv())
  defaults <- c("Mersenne-Twister", "Inversion", "Rejection")
  if (!identical(RNGkind()[1:3], defaults)) do.call(RNGkind, as.list(defaults))
  while (sink.number() > 0) sink()
}

# Leaves R as if it had just started in `folder` and attached `packages`. These stay attached while
# calls ask for the same ones, since attaching can take far longer than a call.
start_afresh <- function(packages, folder) {
  if (is.null(state$bare)) state$bare <- current_settings()
  clear_workspace()
  if (!is.null(folder)) setwd(folder)
  if (!is.null(state$attached) && identical(packages, state$packages)) {
    restore_settings(state$attached)
    if (identical(search(), state$attached$search)) return()
  }
  if (!is.null(state$attached)) rm("attached", envir = state)
  restore_settings(state$bare)
  default_packages <- sub("^package:", "", grep("^package:", state$bare$search, value = TRUE))
  for (package in c(setdiff(rev(default_packages), .packages()), packages)) {
    suppressPackageStartupMessages(library(package, character.only = TRUE, warn.conflicts = FALSE))
  }
  state$packages <- packages
  state$attached <- current_settings()
}
