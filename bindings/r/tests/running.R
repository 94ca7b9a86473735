# Memory, bad input, interruption, and what the compiled code asks of R.
source("helpers/check.R")

# Neither a fit nor a prediction copies x: R's peak stays far below its size.
megabytes_for <- function(x, y) {
  force(y)
  before <- gc(reset = TRUE)[2, 6]
  predict(fenchel(x, y, lambd = 1), x)
  gc()[2, 6] - before
}
large <- matrix(rnorm(4e6), 2e4)
check(megabytes_for(large, large[, 1]) < 4)
large <- methods::as(large, "CsparseMatrix")
check(megabytes_for(large, large[, 1]) < 4)

broken <- sparse
broken@i[1] <- 1000L
check(
  says("'logistic'", fenchel(dense, y, loss = "logistik")),
  says("unknown option 'tolerance'", fenchel(dense, y, tolerance = 1)),
  says("NaN", fenchel(replace(dense, 5, NA), y)),
  says("299", fenchel(dense, y[-1])),
  says("y must be a numeric", fenchel(dense, answer)),
  says("x must be a numeric matrix", fenchel(letters, y)),
  says("out of range", fenchel(broken, y)),
  says("lambd must be one value", fenchel(dense, y, lambd = c(1, 2))),
  says("takes lambds", fenchel_path(dense, y, lambd = 1)),
  says("'colour'", fenchel(dense, y, solver_options = list(colour = 1))),
  says("12 features", predict(fenchel(dense, y), dense[, -1])),
  says("Raise max_epochs", fenchel(dense, y, solver = "ista", max_epochs = 1)),
  says("separated by 'treated'", fenchel(
    cbind(age = 1:8, treated = c(0, 0, 0, 0, 0, 0, 1, 1)), c(0, 1, 1, 0, 0, 1, 1, 1),
    loss = "logistic", penalty = "none"
  ))
)

# R's time limit is noticed by the same poll as Ctrl-C.
slow <- matrix(rnorm(2e6), 2e3) + 30 * rnorm(2e3)
check(says("interrupted", local({
  before <- options(show.error.messages = FALSE)
  on.exit(options(before))
  setTimeLimit(elapsed = 0.5, transient = TRUE)
  fenchel(slow, rnorm(2e3), penalty = "l1", lambd = 1e-6, solver = "ista", tol = 1e-14)
})))

# The BLAS and LAPACK that come with R have only the routines that R's headers declare.
if (Sys.info()[["sysname"]] == "Linux") {
  undefined <- system2("nm", c("-Du", shQuote(getLoadedDLLs()$fenchel[["path"]])), stdout = TRUE)
  routines <- sub(".* ([a-z0-9]+)_$", "\\1", grep(" [a-z0-9]+_$", undefined, value = TRUE))
  headers <- unlist(lapply(file.path(R.home("include"), "R_ext", c("BLAS.h", "Lapack.h")), readLines))
  check("dgemm" %in% routines, routines %in% sub(".*F77_NAME\\((\\w+)\\).*", "\\1", headers))
}

report()
