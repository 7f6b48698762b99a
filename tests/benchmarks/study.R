# A study as its author would write it in plain R: each task on its own core.
study <- function(x, time, event, clinical, tasks, n_resamples, n_subsamples) {
  permuted <- function(statistic, labels) {
    null <- replicate(n_resamples, statistic(sample(labels)))
    (1 + sum(null >= statistic(labels))) / (1 + n_resamples)
  }
  run <- function(row) {
    task <- tasks[row, ]
    set.seed(task$seed)
    resample <- function(...) {
      if (n_subsamples == 0) return(NA)
      fpc::clusterboot(x, B = n_subsamples, bootmethod = "subset", subtuning = floor(0.8 * nrow(x)),
                       count = FALSE, k = task$k, scaling = FALSE, ...)$subsetmean
    }
    if (task$method == "hclust") {
      labels <- cutree(hclust(dist(x), "ward.D2"), task$k)
      stability <- resample(clustermethod = fpc::hclustCBI, method = "ward.D2")
    } else {
      labels <- kmeans(x, task$k, nstart = 10)$cluster
      stability <- resample(clustermethod = fpc::kmeansCBI, runs = 10)
    }
    logrank <- function(labels) survival::survdiff(survival::Surv(time, event) ~ labels)$chisq
    enrichment <- vapply(clinical, function(values) {
      known <- !is.na(values)
      test <- if (is.numeric(values)) kruskal.test else chisq.test
      statistic <- function(labels) suppressWarnings(test(values[known], labels))$statistic
      permuted(statistic, labels[known])
    }, numeric(1))
    c(permuted(logrank, labels), sum(p.adjust(enrichment, "bonferroni") < 0.05), mean(stability))
  }
  found <- parallel::mclapply(seq_len(nrow(tasks)), run, mc.cores = parallel::detectCores())
  do.call(rbind, found)
}
