# glmnet solves the same problems. Its answers must be near ours, and never beat our lower bound.
library(fenchel)
suppressMessages(library(glmnet))

passed <- 0
check <- function(...) {
  stopifnot(..., lengths(list(...)) > 0)
  passed <<- passed + ...length()
}
near <- function(a, b, tolerance = 1e-4) length(a) == length(b) && max(abs(a - b)) < tolerance
says <- function(words, code) grepl(words, tryCatch(code, condition = conditionMessage)[1], fixed = TRUE)
peer <- function(..., standardize = FALSE) glmnet(..., standardize = standardize, thresh = 1e-15)

set.seed(1)
n <- 300
sparse <- rsparsematrix(n, 12, density = 0.4)
dense <- as.matrix(sparse)
signal <- drop(dense %*% c(2, -1, 1, rep(0, 9)))
y <- signal + rnorm(n)
answer <- factor(ifelse(signal + rlogis(n) > 0, "yes", "no"))
colour <- cut(y, c(-Inf, -1, 1, Inf), c("red", "green", "blue"))
weights <- runif(n)
shift <- rnorm(n)
counts <- rpois(n, exp(shift + signal / 4))

for (x in list(dense, sparse)) {
  ours <- fenchel(x, y, penalty = "l1", lambd = 0.05, tol = 1e-12)
  theirs <- peer(x, y, lambda = 0.05)
  objective <- mean((y - predict(theirs, x))^2) / 2 + 0.05 * sum(abs(theirs$beta))
  check(
    ours$converged, near(coef(ours), as.vector(coef(theirs))),
    near(ours$objective, objective, 1e-10), ours$objective - ours$gap <= objective + 1e-15,
    near(predict(ours, x), c(predict(theirs, x)))
  )

  ours <- fenchel(x, answer, "logistic", "elastic-net", 0.003, lambd2 = 0.007, tol = 1e-12,
                  sample_weight = weights, offset = shift, lower = -0.5)
  theirs <- peer(x, answer, "binomial", alpha = 0.3, lambda = 0.01, weights = weights,
                 offset = shift, lower.limits = -0.5)
  check(
    near(coef(ours), as.vector(coef(theirs))),
    predict(ours, x, offset = shift) == c(predict(theirs, x, type = "class", newoffset = shift))
  )

  ours <- fenchel(x, colour, "multiclass-logistic", lambd = 0.02, tol = 1e-12)
  theirs <- peer(x, colour, "multinomial", alpha = 0, lambda = 0.02)
  check(
    near(coef(ours)[-1, ], sapply(theirs$beta, as.vector)), colnames(coef(ours)) == levels(colour),
    predict(ours, x) == c(predict(theirs, x, type = "class"))
  )

  ours <- fenchel(x, counts, "poisson", "l1", 0.02, offset = shift, tol = 1e-12)
  theirs <- peer(x, counts, "poisson", lambda = 0.02, offset = shift)
  check(near(predict(ours, x, offset = shift), predict(theirs, x, type = "response", newoffset = shift)))

  both <- cbind(y, other = shift - signal)
  ours <- fenchel(x, both, penalty = "l1l2", lambd = 0.05, tol = 1e-12)
  theirs <- peer(x, both, "mgaussian", lambda = 0.05)
  check(near(predict(ours, x), predict(theirs, x)[, , 1]))

  ours <- fenchel_path(x, y, n_lambdas = 20, lambda_min_ratio = 0.01, standardize = TRUE, tol = 1e-12)
  theirs <- peer(x, y, nlambda = 20, lambda.min.ratio = 0.01, standardize = TRUE)
  check(
    ours$converged, near(ours$lambd, theirs$lambda, 1e-9),
    near(coef(ours), as.matrix(coef(theirs))), near(predict(ours, x), predict(theirs, x))
  )

  ours <- fenchel_path(x, answer, "logistic", lambds = c(0.05, 0.01), tol = 1e-12)
  theirs <- peer(x, answer, "binomial", lambda = c(0.05, 0.01))
  check(predict(ours, x) == predict(theirs, x, type = "class"))
}

# Neither a fit nor a prediction copies x: R's peak stays far below its size.
megabytes_for <- function(x, y) {
  force(y)
  before <- gc(reset = TRUE)[2, 6]
  predict(fenchel(x, y, lambd = 1), x)
  gc()[2, 6] - before
}
large <- matrix(rnorm(4e6), 2e4)
check(megabytes_for(large, large[, 1]) < 4)
large <- as(large, "CsparseMatrix")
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
  says("stopped short", fenchel(dense, y, solver = "ista", max_epochs = 1))
)

# R's time limit is noticed by the same poll as Ctrl-C.
slow <- matrix(rnorm(2e6), 2e3) + 30 * rnorm(2e3)
check(says("interrupted", local({
  before <- options(show.error.messages = FALSE)
  on.exit(options(before))
  setTimeLimit(elapsed = 0.5, transient = TRUE)
  fenchel(slow, rnorm(2e3), penalty = "l1", lambd = 1e-6, solver = "ista", tol = 1e-14)
})))

example(fenchel, echo = FALSE)
cat(passed, "passed, 0 failed\n")
