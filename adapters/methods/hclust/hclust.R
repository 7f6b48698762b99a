fit <- function(x, k, h, method, metric, p, members) {
  tree <- stats::hclust(as_distances(x, metric, p), method, members)
  list(labels = if (length(c(k, h))) stats::cutree(tree, k, h),
       merge = tree$merge, height = I(tree$height), order = tree$order)
}
