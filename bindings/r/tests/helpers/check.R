# The assertions of the R tests, and their data. R CMD check runs each file of the folder above.
library(fenchel)

passed <- 0
check <- function(...) {
  stopifnot(..., lengths(list(...)) > 0)
  passed <<- passed + ...length()
}
report <- function() cat(passed, "passed, 0 failed\n")
near <- function(a, b, tolerance = 1e-4) length(a) == length(b) && max(abs(a - b)) < tolerance
says <- function(words, code) grepl(words, tryCatch(code, condition = conditionMessage)[1], fixed = TRUE)

set.seed(1)
n <- 300
sparse <- Matrix::rsparsematrix(n, 12, density = 0.4)
dense <- as.matrix(sparse)
signal <- drop(dense %*% c(2, -1, 1, rep(0, 9)))
y <- signal + rnorm(n)
answer <- factor(ifelse(signal + rlogis(n) > 0, "yes", "no"))
colour <- cut(y, c(-Inf, -1, 1, Inf), c("red", "green", "blue"))
weights <- runif(n)
shift <- rnorm(n)
counts <- rpois(n, exp(shift + signal / 4))
both <- cbind(y, other = shift - signal)
