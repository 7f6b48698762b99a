users_repositories <- function(profile) {
  if (file.exists(profile)) try(source(profile, local = new.env()), silent = TRUE)
  repositories <- getOption("repos")
  repositories <- repositories[repositories != "@CRAN@"]
  if (length(repositories) == 0) {
    repositories <- c(CRAN = utils::getCRANmirrors(local.only = TRUE)$URL[1])
  }
  # Some CRAN packages import Bioconductor's, as MKmisc does limma.
  utils::setRepositories(graphics = FALSE, name = "BioCsoft")
  unique(c(repositories, getOption("repos")))
}

build <- function(package, library, mirror, profile) {
  repositories <- if (is.null(mirror)) users_repositories(profile) else mirror
  offered <- tryCatch(utils::available.packages(repos = repositories, type = "source"),
                      error = function(condition) NULL)
  if (NROW(offered) == 0) stop("the CRAN mirror ", repositories[1], " cannot be reached.")
  if (!package %in% rownames(offered)) stop(repositories[1], " does not have it.")
  logs <- tempfile()
  dir.create(logs)
  utils::install.packages(package, library, repositories, available = offered, type = "source",
                          keep_outputs = logs, Ncpus = parallel::detectCores())
  if (!file.exists(file.path(library, package, "Meta"))) {
    output <- unlist(lapply(list.files(logs, full.names = TRUE), readLines))
    stop("its build failed.\n", paste(utils::tail(output, 15), collapse = "\n"))
  }
}
