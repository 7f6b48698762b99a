# R keeps its generator's kind, then the position, then the words. RStream keeps the position last.
set_stream <- function(state) {
  set.seed(0, "Mersenne-Twister", "Inversion", "Rejection")
  seeds <- c(.Random.seed[1], readBin(state, "integer", 625)[c(625, 1:624)])
  assign(".Random.seed", seeds, globalenv())
  NULL
}

get_stream <- function() writeBin(.Random.seed[c(3:626, 2)], raw())
