# Each conversion from glmnet in docs/migrating.md gives glmnet's model.
source("helpers/check.R")
suppressMessages(library(glmnet))

x <- sweep(dense, 2, 1:12, "*") + 1
y <- 7 * y + 20
both <- 7 * both + 20
lambda <- c(0.2, 0.03)
alpha <- 0.4

peer <- function(..., standardize = FALSE) {
  glmnet(x, ..., standardize = standardize, thresh = 1e-18, maxit = 1e7)
}
path <- function(...) fenchel_path(x, ..., tol = 1e-11)
slopes <- function(model) aperm(model$coefficients[-1, , , drop = FALSE], c(1, 3, 2))
agree <- function(ours, theirs) {
  expected <- unlist(lapply(c(theirs$beta), as.vector))
  any(expected != 0) && near(slopes(ours), expected, 1e-5)
}
spread <- function(y, w = rep(1, n), centre = weighted.mean(y, w)) {
  sqrt(weighted.mean((y - centre)^2, w))
}

# The elastic net and the ridge, with the divisor d of their ridge parts.
check_family <- function(y, family, loss, d, ours = list(), theirs = list()) {
  cat(family, names(theirs), "\n")
  pair <- function(alpha, ...) {
    agree(
      do.call(path, c(list(y, loss, ...), ours)),
      do.call(peer, c(list(y, family, alpha = alpha, lambda = lambda), theirs))
    )
  }
  check(
    pair(1, "l1", lambds = lambda),
    pair(alpha, "elastic-net", lambds = lambda * alpha, lambd2_ratio = (1 - alpha) / (alpha * d)),
    pair(0, "l2", lambds = lambda / d)
  )
}

factors <- c(0, 1, 3, rep(2, 9))
for (case in list(
  list(y, "gaussian", "square"), list(answer, "binomial", "logistic"),
  list(colour, "multinomial", "multiclass-logistic"), list(counts, "poisson", "poisson")
)) {
  with_options <- function(ours, theirs, d = spread(y)) {
    if (case[[2]] != "gaussian") d <- 1
    check_family(case[[1]], case[[2]], case[[3]], d, ours, theirs)
  }
  with_options(list(), list())
  with_options(list(standardize = TRUE), list(standardize = TRUE))
  with_options(list(sample_weight = weights), list(weights = weights), spread(y, weights))
  with_options(list(fit_intercept = FALSE), list(intercept = FALSE), spread(y, centre = 0))
  with_options(list(fit_intercept = FALSE, standardize = TRUE),
               list(intercept = FALSE, standardize = TRUE), spread(y, centre = 0))
  # The coefficients of a multinomial model without a penalty on some row are not unique.
  if (case[[2]] == "multinomial") next
  with_options(list(offset = shift), list(offset = shift), spread(y - shift))
  with_options(list(penalty_factor = factors / mean(factors)), list(penalty.factor = factors))
  with_options(
    list(lower = -0.05, upper = 0.3, standardize = TRUE),
    list(lower.limits = -0.05, upper.limits = 0.3, standardize = TRUE)
  )
}

# The penalties on rows, whose ridge is lambd3.
for (standardize in c(FALSE, TRUE)) {
  for (case in list(
    list(both, "mgaussian", "square"), list(colour, "multinomial", "multiclass-logistic")
  )) {
    grouped <- function(alpha, lambda) {
      peer(case[[1]], case[[2]], alpha = alpha, lambda = lambda, type.multinomial = "grouped",
           standardize = standardize)
    }
    ours <- function(...) path(case[[1]], case[[3]], ..., standardize = standardize)
    check(
      agree(ours("l1l2", lambds = lambda), grouped(1, lambda)),
      agree(ours("l2", lambds = lambda), grouped(0, lambda)),
      agree(ours("l1l2", lambds = 0.2 * alpha, lambd3 = 0.2 * (1 - alpha)), grouped(alpha, 0.2))
    )
  }
}

# A grid that fenchel chooses is glmnet's.
ours <- path(y, penalty = "elastic-net", lambd2_ratio = (1 - alpha) / (alpha * spread(y)),
             n_lambdas = 8, lambda_min_ratio = 0.05, standardize = TRUE)
theirs <- peer(y, alpha = alpha, lambda = NULL, nlambda = 8, lambda.min.ratio = 0.05,
               standardize = TRUE)
check(near(ours$lambd / alpha, theirs$lambda, 1e-9), agree(ours, theirs))

report()
