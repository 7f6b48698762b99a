# The worker reads no profile, since one could change R's answers. But a profile or renv may say
# where the user's packages are, so another R reads them and is asked for that alone.
local({
  answer <- tempfile()
  question <- "writeLines(.libPaths(), commandArgs(TRUE))"
  system2(file.path(R.home("bin"), "Rscript"), c("-e", shQuote(question), shQuote(answer)),
          stdout = FALSE, stderr = FALSE, timeout = 120)
  if (file.exists(answer)) .libPaths(readLines(answer), include.site = FALSE)
})
