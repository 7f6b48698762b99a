fit <- function(x, graphtype, hmult, lambda_, grid_pairs, n_grid, n_stage, se, hcores) {
  # pdfCluster deletes any qhull_out.txt in the working folder.
  before <- setwd(tempdir())
  on.exit(setwd(before))
  chosen <- Filter(Negate(is.null), list(graphtype = graphtype, hmult = hmult, n.grid = n_grid))
  arguments <- c(list(quote(x), lambda = lambda_, grid.pairs = grid_pairs,
                      n.stage = n_stage, se = se, hcores = hcores), chosen)
  # It prints its warning about outliers, and signals an empty one.
  result <- withCallingHandlers(
    suppressMessages(do.call(pdfCluster::pdfCluster, arguments)),
    warning = function(condition) {
      if (!nzchar(conditionMessage(condition))) invokeRestart("muffleWarning")
    }
  )
  if (is.null(result)) {
    stop("The grid of density levels is too coarse. Raise n_grid, hmult or lambda_.")
  }
  if (any(result@clusters == 0)) {
    warning(sum(result@clusters == 0), " outliers belong to no cluster, and have the label 0.")
  }
  cores <- as.integer(result@cluster.cores)
  list(labels = result@clusters, cluster_cores = replace(cores, is.na(cores), 0L),
       noc = as.integer(result@noc), estimate = result@pdf$estimate, h = I(result@pdf$par$h),
       nc = as.integer(result@nc$nc))
}
