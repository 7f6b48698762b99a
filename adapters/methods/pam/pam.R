fit <- function(x, k, metric, p, medoids, nstart, stand, do_swap) {
  own_metric <- metric %in% c("euclidean", "manhattan")
  result <- cluster::pam(if (own_metric) x else as_distances(x, metric, p), k,
                         metric = if (own_metric) metric else "euclidean",
                         medoids = if (is.null(nstart)) medoids else "random", nstart = nstart,
                         stand = stand, do.swap = do_swap, keep.diss = FALSE, keep.data = FALSE)
  info <- lapply(as.data.frame(result$clusinfo), I)
  c(list(labels = result$clustering, id_med = I(result$id.med), objective = result$objective,
         medoids = if (is.matrix(x)) x[result$id.med, , drop = FALSE],
         isolation = I(as.character(result$isolation)),
         clus_avg_widths = result$silinfo$clus.avg.widths, avg_width = result$silinfo$avg.width),
    info)
}
