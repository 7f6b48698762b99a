# In a study of a user's method, logs what the method asks for. The log outlives R's forks and
# crashes. omiparity/study/watch.py describes it.

watch <- new.env()
watch$log <- Sys.getenv("OMIPARITY_WATCH_LOG")
watch$ignored <- strsplit(Sys.getenv("OMIPARITY_WATCH_IGNORED"), "\n", fixed = TRUE)[[1]]
watch$busy <- FALSE
watch$logged <- character()

log_entries <- function(kind, subjects) {
  subjects <- subjects[!sprintf("%s %s", kind, subjects) %in% watch$logged]
  if (length(subjects) == 0) return()
  watch$logged <- c(watch$logged, paste(kind, subjects))
  connection <- file(watch$log, "ab")
  on.exit(close(connection))
  for (subject in subjects) {
    writeBin(c(kind, enc2native(subject), ""), connection, useBytes = TRUE)
    flush(connection)  # each entry whole, among those of other processes
  }
}

# Links stay unresolved, so that pointing one elsewhere counts as a change.
log_paths <- function(kind, paths) {
  paths <- sub("^(\\./)+", "", path.expand(sub("^file://", "", paths[!is.na(paths)])))
  paths <- ifelse(startsWith(paths, "/"), paths, file.path(getwd(), paths))
  paths <- sub("/\\.$", "", as.character(paths))
  is_ignored <- vapply(paths, function(path) any(startsWith(paste0(path, "/"), watch$ignored)), NA)
  log_entries(kind, paths[!is_ignored & !belongs_to_r(paths)])
}

# Runs `note` without noting what it does itself. Odd text is for the called function to judge.
while_watching <- function(note) {
  if (!nzchar(watch$log) || watch$busy || state$loading) return()
  watch$busy <- TRUE
  on.exit(watch$busy <- FALSE)
  tryCatch(suppressWarnings(note), error = function(condition) NULL)
}

log_file <- function(path, open) while_watching({
  mode <- substr(open, 1, 1)
  was_there <- file.exists(path) && !dir.exists(path)
  log_paths(switch(mode, w = "created", a = "appended", if (was_there) "read" else "tried"), path)
})

# Whether the nearest caller outside base R is the user's script, or the method's own package.
is_asked_by_method <- function(depth) {
  callers <- sys.parents()
  while ((depth <- callers[depth]) > 0) {
    scope <- topenv(sys.frame(depth), NULL)
    if (identical(scope, globalenv())) return(TRUE)
    if (!isNamespace(scope)) return(FALSE)
    package <- getNamespaceName(scope)
    if (!package %in% c("base", "utils", "tools")) return(identical(package[[1]], watch$package))
    if (callers[depth] >= depth) break  # a frame that is no longer on the stack
  }
  FALSE
}

# A program's own reading is unseen, so each file that its command names counts.
log_command <- function(words) {
  words <- scan(text = paste(words, collapse = " "), what = "", quiet = TRUE)
  paths <- c(words, sub("^<|^[^=]*=", "", words), Sys.which(words[1]))
  log_paths("tried", paths[utils::file_test("-f", paths)])
}

log_listing <- function(folders) log_paths("listed", folders)

watch_for_study <- function() {
  if (!nzchar(watch$log)) return()
  add <- function(name, subjects, log) {
    note <- function(subjects) {
      force(subjects)  # the caller's own code, which may ask for more
      depth <- sys.nframe()
      while_watching(if (is.character(subjects) && is_asked_by_method(depth)) log(subjects))
    }
    insert_note(name, baseenv(), function(arguments) bquote(.(note)(.(subjects))))
  }
  add("Sys.getenv", quote(x), function(names) log_entries("variable", names))
  add("file.exists", quote(c(...)), function(paths) log_paths("asked", paths))
  for (name in c("list.files", "dir")) {
    add(name, quote(if (isTRUE(recursive)) c(path, list.dirs(path)) else path), log_listing)
  }
  add("Sys.glob", quote(paths), function(paths) log_listing(Sys.glob(dirname(paths))))
  add("dyn.load", quote(x), function(path) log_paths("tried", path))
  add("system", quote(command), log_command)
  add("system2", quote(c(command, args)), log_command)
  add("pipe", quote(description), log_command)
}
