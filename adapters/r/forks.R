# Unless the generator is L'Ecuyer's, parallel's forks seed themselves from the clock. In a seeded
# call they get seeds that follow from the call's, while the parent's stream stays as R leaves it.
forks <- new.env()

seed_forks <- function(seed) {
  forks$seed <- seed
  forks$started <- 0L
}

watch_forks <- function() {
  follow_seed <- function(...) {
    scope <- asNamespace("parallel")
    advance <- scope$mc.advance.stream
    set_stream <- scope$mc.set.stream
    replace_function("mc.advance.stream", scope, function(...) {
      forks$started <- forks$started + 1L
      advance(...)
    })
    replace_function("mc.set.stream", scope, function() {
      if (is.null(forks$seed) || RNGkind()[[1]] == "L'Ecuyer-CMRG") return(set_stream())
      set.seed(forks$seed)
      own <- sample.int(.Machine$integer.max, forks$started, replace = TRUE)[[forks$started]]
      set.seed(own)
      seed_forks(own)
    })
  }
  if (isNamespaceLoaded("parallel")) follow_seed()
  setHook(packageEvent("parallel", "onLoad"), follow_seed)
}
