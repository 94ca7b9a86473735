source("helpers/check.R")
agree <- function(a, b) near(c(a) / c(b), rep(1, length(b)), 1e-5)
# In a balanced design some covariances are 0, so each is measured against its two variances.
covary <- function(a, b) near((a - b) / sqrt(outer(diag(b), diag(b))), 0 * b, 1e-5)
precisely <- glm.control(1e-13)

# Against lm and glm, on R's own data.
cars <- as.matrix(mtcars[, c("wt", "hp", "qsec")])
fit <- fenchel(cars, mtcars$mpg, penalty = "none", sample_weight = mtcars$gear, tol = 1e-10)
theirs <- lm(mpg ~ wt + hp + qsec, mtcars, weights = gear)
ours <- summary(fit, level = 0.9)
check(
  agree(coef(ours), coef(summary(theirs))),
  identical(dimnames(coef(ours)), dimnames(coef(summary(theirs)))),
  agree(vcov(fit), vcov(theirs)), agree(ours$intervals, confint(theirs, level = 0.9)),
  agree(ours$log_likelihood, logLik(theirs)),
  abs(coef(fit) - coef(theirs)) <= ours$error_bound, ours$error_bound < 1e-3,
  any(grepl("^qsec", capture.output(print(ours))))
)

for (family in list(poisson(), Gamma("log"))) {
  fit <- fenchel(warpbreaks[-1], warpbreaks$breaks, tolower(family$family), "none", tol = 1e-10)
  theirs <- glm(breaks ~ wool + tension, family, warpbreaks, control = precisely)
  ours <- summary(fit)
  references <- c("wool[A]", "tension[L]")
  kept <- setdiff(rownames(coef(ours)), references)
  check(
    covary(vcov(fit)[kept, kept], vcov(theirs)), is.na(coef(ours)[references, 2]),
    agree(c(ours$deviance, ours$null_deviance), c(theirs$deviance, theirs$null.deviance)),
    covary(vcov(fit, only = c("tension", "(Intercept)"))[-1, -1], vcov(theirs)[c(3, 4, 1), c(3, 4, 1)])
  )
}

# A clustered sandwich from glm's own pieces, with a sparse x and labels.
fit <- fenchel(sparse, answer, "logistic", "none", fit_intercept = FALSE, tol = 1e-10)
theirs <- glm(answer ~ 0 + dense, binomial, control = precisely)
groups <- letters[seq_len(n) %% 20 + 1]
influence <- rowsum(dense * residuals(theirs, "response"), groups) %*% vcov(theirs)
check(agree(diag(vcov(fit, clusters = groups)), colSums(influence^2) * 20 / 19 * 299 / 288))

# Several classes, and columns that the data do not determine.
twice <- cbind(a = dense[, 1], b = dense[, 2], again = 2 * dense[, 1])
ours <- summary(fenchel(twice, colour, "multiclass-logistic", "none"))
check(
  setequal(ours$aliased, outer(c("green: ", "blue: "), c("a", "again"), paste0)),
  identical(names(which(!is.na(coef(ours)[, 2]))),
            c("green: (Intercept)", "green: b", "blue: (Intercept)", "blue: b"))
)

path <- fenchel_path(dense, y, "square", "elastic-net", lambd2_ratio = 0.5, n_lambdas = 6)
ours <- summary(path, s = path$lambd[2])
check(
  near(ours$objective, path$objective[2], 1e-12), is.na(coef(ours)[, 4]),
  ours$proven_zero == (coef(path)[, 2] == 0), ours$proven_nonzero == !ours$proven_zero,
  any(grepl("non-zero", capture.output(print(ours)))),
  says("select", vcov(path, s = 0.1)), says("choose its lambd", summary(path))
)

hidden <- local({
  secret <- dense
  fenchel(secret, y)
})
check(
  says("pass x and y", summary(hidden)), nrow(vcov(hidden, dense, y)) == 13,
  says("objective of the fit", summary(hidden, dense, rev(y))),
  says("not a column", summary(hidden, dense, y, only = "z")),
  says("unknown cov", summary(hidden, dense, y, cov = "HC3"))
)
report()
