fit <- function(x, metric, p, y) {
  widths <- cluster::silhouette(as.integer(y), as_distances(x, metric, p))
  if (!is.matrix(widths)) {
    warning("Silhouette widths are undefined for one cluster, or for as many as rows.")
    return(list(sil_width = I(rep(NA_real_, length(y))), avg_width = NA_real_))
  }
  means <- summary(widths)
  list(sil_width = widths[, "sil_width"], avg_width = means$avg.width,
       neighbor = as.integer(widths[, "neighbor"]),
       clus_avg_widths = as.vector(means$clus.avg.widths))
}
