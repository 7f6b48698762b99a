# R keeps its generator's kind, then the position, then the words. RStream keeps the position last.
# The words travel as unsigned doubles, since R reads the word 2^31 as a missing integer.
set_stream <- function(state) {
  set.seed(0, "Mersenne-Twister", "Inversion", "Rejection")
  signed <- suppressWarnings(as.integer(state - 2^32 * (state >= 2^31)))
  assign(".Random.seed", c(.Random.seed[1], signed[c(625, 1:624)]), globalenv())
  NULL
}

get_stream <- function() {
  signed <- .Random.seed[c(3:626, 2)]
  ifelse(is.na(signed), 2^31, signed %% 2^32)
}
