# Notes the files that calls read. A stored answer is stale once any of them changes.

files <- new.env()

# Base R reads through connections. These packages open files from compiled code instead.
READERS <- list(
  Biostrings = c("readBStringSet", "readDNAStringSet", "readRNAStringSet", "readAAStringSet"),
  arrow = c("read_parquet", "read_feather", "read_csv_arrow"),
  data.table = "fread",
  foreign = c("read.dta", "read.spss", "read.xport", "read.dbf"),
  fst = "read_fst",
  haven = c("read_dta", "read_sav", "read_sas", "read_xpt"),
  qs = "qread",
  readr = c("read_csv", "read_csv2", "read_tsv", "read_delim", "read_table", "read_fwf",
            "read_lines", "read_file"),
  readxl = c("read_excel", "read_xls", "read_xlsx"),
  rhdf5 = "h5read",
  vroom = c("vroom", "vroom_lines")
)

forget_call_files <- function() files$read <- files$written <- character()

absolute_path <- function(path) {
  path <- path.expand(sub("^file://", "", path))
  if (!startsWith(path, "/")) path <- file.path(getwd(), path)
  folder <- normalizePath(dirname(path), mustWork = FALSE)
  normalizePath(file.path(folder, basename(path)), mustWork = FALSE)
}

note_file <- function(paths, open = "r") {
  if (state$loading || !is.character(paths) || inherits(paths, "AsIs")) return()
  is_path <- !is.na(paths) & !paths %in% c("", "stdin", "clipboard") & nchar(paths, "bytes") < 1000
  for (path in paths[is_path & !grepl("\n|^(https?|ftps?)://", paths, useBytes = TRUE)]) {
    log_file(path, open)
    path <- absolute_path(path)
    if (isTRUE(grepl("^w", open))) {
      files$written <- c(files$written, path)
    } else if (!isTRUE(grepl("^a[bt]?$", open)) && !path %in% files$written) {
      files$read <- c(files$read, path)
    }
  }
}

# Makes the function `name` run `note` first. Unlike trace(), this costs no time at start-up.
insert_note <- function(name, scope, note) {
  reader <- get0(name, scope, mode = "function", inherits = FALSE)
  if (is.null(reader)) return()
  body(reader) <- call("{", note(names(formals(reader))), body(reader))
  replace_function(name, scope, reader)
}

watch_readers <- function() {
  for (name in c("file", "gzfile", "bzfile", "xzfile", "zstdfile", "unz")) {
    insert_note(name, baseenv(), function(arguments) bquote(.(note_file)(description, open)))
  }
  note_paths <- function(arguments) {
    symbols <- lapply(unique(c(arguments[1], intersect("file", arguments))), as.name)
    notes <- lapply(symbols, function(path) bquote(if (!missing(.(path))) .(note_file)(.(path))))
    as.call(c(quote(`{`), notes))
  }
  for (package in names(READERS)) {
    setHook(packageEvent(package, "onLoad"), function(package, ...) {
      for (name in READERS[[package]]) insert_note(name, asNamespace(package), note_paths)
    })
  }
}

# Whether each absolute path is R's own or the system's.
belongs_to_r <- function(paths) {
  own <- c(.libPaths(), files$libraries, tempdir(), R.home(), R.home("share"), R.home("etc"))
  folders <- c(own, normalizePath(own, mustWork = FALSE), "/proc", "/sys", "/etc",
               "/usr/share/zoneinfo")
  is_inside <- function(path) any(startsWith(paste0(path, "/"), paste0(folders, "/")))
  vapply(paths, is_inside, NA, USE.NAMES = FALSE) | dirname(paths) == "/dev"
}

# Gives the files that the call read besides its `scripts`, without R's own and the system's.
finish_call_files <- function(scripts) {
  files$libraries <- union(.libPaths(), files$libraries)
  read <- unique(files$read)
  if (length(read) == 0) return(character())
  read <- read[!belongs_to_r(read) & !dir.exists(read)]
  files$ever_read <- union(files$ever_read, read)
  setdiff(read, vapply(scripts, absolute_path, ""))
}

# A package that is installed later in an earlier library would take a loaded one's place.
used_files <- function() {
  folders <- outer(files$libraries, loadedNamespaces(), file.path)
  I(c(character(), files$ever_read, file.path(folders, "DESCRIPTION")))
}
