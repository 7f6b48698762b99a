# The user's repositories, and then Bioconductor's three for this version of R.
repositories <- function(cran, bioconductor, profile) {
  if (file.exists(profile)) try(source(profile, local = new.env()), silent = TRUE)
  own <- if (is.null(cran)) setdiff(getOption("repos"), "@CRAN@") else cran
  if (length(own) == 0) own <- utils::getCRANmirrors(local.only = TRUE)$URL[1]
  if (!is.null(bioconductor)) options(BioC_mirror = bioconductor)
  utils::setRepositories(graphics = FALSE, name = c("BioCsoft", "BioCann", "BioCexp"))
  I(unique(sub("/+$", "", unname(c(own, getOption("repos"))))))
}

# What a repository has for this version of R. One that cannot be reached has nothing.
offered <- function(repository) {
  found <- tryCatch(utils::available.packages(repos = repository, type = "source"),
                    error = function(condition) NULL)
  column <- function(name) I(as.character(found[, name]))
  list(names = column("Package"), versions = column("Version"), folders = column("Repository"))
}
