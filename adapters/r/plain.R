# Reduces any R value to vectors and lists, which are all that can cross to Python.

DEEPEST_LIST <- 100
KEPT_ATTRIBUTES <- c("names", "dim", "dimnames", "class")
ATTRIBUTES_OF_CLASS <- list(data.frame = "row.names", factor = "levels", dist = c("Size", "Labels"),
                            POSIXct = "tzone", difftime = "units", Surv = c("type", "states"),
                            omiparity_sparse = "Dimnames")

# Bytes that are not text in any declared encoding stay as they are.
as_utf8 <- function(text) {
  declared <- Encoding(text) == "latin1" | isTRUE(l10n_info()[["Latin-1"]])
  if (any(declared)) text[declared] <- enc2utf8(text[declared])
  text
}

table_of <- function(columns, n_rows, row_names = NULL) {
  if (is.null(row_names)) row_names <- .set_row_names(n_rows)
  attributes(columns) <- list(names = as.character(names(columns)), row.names = row_names,
                              class = "data.frame")
  columns
}

# One row for each node, parents first and from left to right. A loop, since trees can be deep.
dendrogram_nodes <- function(tree) {
  parent <- members <- leaf <- integer()
  height <- numeric()
  label <- character()
  or_na <- function(value) if (length(value)) value[[1]] else NA
  pending <- list(node = tree, parent = NA_integer_, rest = NULL)
  while (!is.null(pending)) {
    node <- unclass(pending$node)
    row <- length(parent) + 1L
    parent[row] <- pending$parent
    height[row] <- or_na(attr(node, "height"))
    members[row] <- as.integer(or_na(attr(node, "members")))
    leaf[row] <- if (is.numeric(node)) as.integer(or_na(node)) else NA
    label[row] <- as.character(or_na(attr(node, "label")))
    pending <- pending$rest
    if (is.list(node)) {
      for (child in rev(node)) pending <- list(node = child, parent = row, rest = pending)
    }
  }
  data.frame(parent, height, members, leaf, label)
}

sparse_parts <- function(x) {
  x <- methods::as(methods::as(x, "CsparseMatrix"), "generalMatrix")
  values <- if (methods::.hasSlot(x, "x")) x@x else rep(TRUE, length(x@i))
  structure(list(i = x@i, p = x@p, x = values, Dim = x@Dim), class = "omiparity_sparse",
            Dimnames = if (!is.null(unlist(x@Dimnames))) x@Dimnames)
}

slots_of <- function(x, without = NULL) {
  slots <- attributes(x)
  slots[setdiff(names(slots), c("class", ".S3Class", ".__classVersion__", without))]
}

experiment_parts <- function(x) {
  ranges <- SummarizedExperiment::rowRanges(x)
  parts <- list(assays = SummarizedExperiment::assays(x),
                rowData = SummarizedExperiment::rowData(x),
                colData = SummarizedExperiment::colData(x), metadata = x@metadata)
  # Rows without coordinates have an empty range each. The ranges' columns are the rowData.
  located <- if (methods::is(ranges, "GRangesList")) BiocGenerics::unlist(ranges) else ranges
  if (length(located)) parts$rowRanges <- S4Vectors::`mcols<-`(ranges, value = NULL)
  c(parts, slots_of(x, methods::slotNames("RangedSummarizedExperiment")))
}

ranges_table <- function(x) {
  coordinates <- BiocGenerics::as.data.frame(unname(S4Vectors::`mcols<-`(x, value = NULL)))
  table_of(c(as.list(coordinates), S4Vectors::mcols(x)@listData), length(x), names(x))
}

# The first class that an object extends decides, so the particular ones come first.
S4_MEANINGS <- list(
  sparseMatrix = sparse_parts,
  Matrix = function(x) methods::as(x, "matrix"),
  sparseVector = function(x) methods::as(x, "vector"),
  SummarizedExperiment = experiment_parts,
  eSet = function(x) {
    assays <- as.list(x@assayData)
    list(assays = assays[sort(names(assays), method = "radix")], rowData = x@featureData,
         colData = x@phenoData)
  },
  AnnotatedDataFrame = function(x) x@data,
  DataFrame = function(x) {
    table_of(BiocGenerics::as.list(x), BiocGenerics::nrow(x), BiocGenerics::rownames(x))
  },
  Rle = function(x) S4Vectors::decode(x),
  GenomicRanges = function(x) ranges_table(x),
  IRanges = function(x) {
    if (is.null(S4Vectors::mcols(x))) {
      x <- S4Vectors::`mcols<-`(x, value = S4Vectors::make_zero_col_DFrame(length(x)))
    }
    ranges_table(x)
  },
  Hits = function(x) BiocGenerics::as.data.frame(x),
  XStringSet = function(x) as.character(x),
  XString = function(x) as.character(x),
  DelayedArray = function(x) as.array(x),
  List = function(x) BiocGenerics::as.list(x)
)

s4_meaning <- function(x) {
  known <- intersect(names(S4_MEANINGS), .class2(x))
  if (length(known)) return(S4_MEANINGS[[known[1]]](x))
  if (!is.atomic(x) && !is.list(x)) return(slots_of(x))
  # The class extends a list, a vector or an S3 class, and may add slots.
  s3_class <- attr(x, ".S3Class")
  structural <- c(KEPT_ATTRIBUTES, unlist(ATTRIBUTES_OF_CLASS[s3_class]))
  slots <- slots_of(x, structural)
  slots <- slots[names(slots) %in% methods::slotNames(x)]  # other attributes are dropped, as ever
  data <- asS4(unclass(x), FALSE, complete = FALSE)
  attributes(data) <- attributes(data)[intersect(names(attributes(data)), structural)]
  oldClass(data) <- s3_class
  if (length(slots) == 0) return(data)
  if (is.list(data) && is.null(s3_class)) c(data, slots) else c(slots, list(.Data = data))
}

# An object whose data are in its attributes, or in a form of its own, as ordinary vectors and lists.
ordinary <- function(value) {
  if (isS4(value)) value <- s4_meaning(value)
  if (inherits(value, "dendrogram")) return(dendrogram_nodes(value))
  if (inherits(value, "POSIXlt")) return(as.POSIXct(value))
  if (inherits(value, "ftable")) return(as.table(value))
  if (inherits(value, "CompressedMatrix")) return(as.matrix(value))  # edgeR stores one row of it
  if (inherits(value, "numeric_version")) return(as.character(value))
  if (inherits(value, "dist") && !is.null(attr(value, "Labels"))) {
    attr(value, "Labels") <- as.character(attr(value, "Labels"))
  }
  if (is.data.frame(value) || !is.list(value) || is.null(attr(value, "dim"))) return(value)
  cells <- unclass(value)
  if (length(dim(cells)) == 1) return(stats::setNames(lapply(cells, identity), names(cells)))
  # A matrix or array of lists becomes a list of its columns or slices.
  last <- length(dim(cells))
  slices <- lapply(seq_len(dim(cells)[last]), function(index) {
    array(cells[slice.index(cells, last) == index], dim(cells)[-last], dimnames(cells)[-last])
  })
  stats::setNames(slices, dimnames(cells)[[last]])
}

# A column must have one entry for each row, even if it is code or a record of several fields.
plain_column <- function(column, n_rows, depth) {
  column <- plain(column, depth)
  if (is.null(column)) return(vector("list", n_rows))
  if (inherits(column, "omiparity_sparse")) return(as.matrix(as_sparse(column)))
  is_record <- is.list(column) && !is.data.frame(column) &&
    (length(unclass(column)) != n_rows || inherits(column, "vctrs_rcrd"))
  if (is_record) table_of(unclass(column), n_rows) else column
}

# Code, calls, formulas, environments and functions are not data, and become NULL.
plain <- function(value, depth = 0) {
  if (depth > DEEPEST_LIST) stop("its lists are nested more than ", DEEPEST_LIST, " deep.")
  if (is.environment(value) || is.function(value) || is.language(value)) return(NULL)
  if (is.object(value) || isS4(value) || is.list(value)) value <- ordinary(value)
  if (is.null(value) || !(is.atomic(value) || is.list(value))) return(NULL)
  found <- attributes(value)
  kept <- found[names(found) %in% c(KEPT_ATTRIBUTES, unlist(ATTRIBUTES_OF_CLASS[oldClass(value)]))]
  kept <- lapply(kept, plain, depth + 1)
  # Setting attributes would copy the numbers.
  if (!is.object(value) && is.numeric(value) && identical(kept, as.list(found))) return(value)
  is_table <- is.data.frame(value)
  attributes(value) <- NULL
  if (is_table) {
    value <- lapply(value, plain_column, length(kept$row.names), depth + 1)
    if (is.null(kept$names)) kept$names <- character(length(value))
    if (is.null(kept$row.names)) kept$row.names <- integer()
  } else if (is.list(value)) {
    value <- lapply(value, plain, depth + 1)
  } else if (is.character(value)) {
    value <- as_utf8(value)
  }
  attributes(value) <- kept
  value
}
