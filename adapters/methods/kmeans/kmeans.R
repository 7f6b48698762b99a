fit <- function(x, k, centers, iter_max, nstart, algorithm) {
  result <- stats::kmeans(x, if (is.null(centers)) k else centers, iter_max, nstart, algorithm)
  list(labels = result$cluster, centers = result$centers, totss = result$totss,
       withinss = I(result$withinss), tot_withinss = result$tot.withinss,
       betweenss = result$betweenss, size = I(result$size), iter = result$iter,
       ifault = result$ifault)
}
