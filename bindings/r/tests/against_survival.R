# Cox's model on real data, against the package survival and against glmnet.
source("helpers/check.R")
library(survival)

precise <- coxph.control(eps = 1e-11)
lung <- na.omit(lung)
x <- as.matrix(lung[c("age", "ph.ecog", "meal.cal", "wt.loss")])
times <- Surv(lung$time, lung$status)
cases <- runif(nrow(x), 0.5, 2)
transplants <- model.matrix(~ age + year + transplant, heart)[, -1]
periods <- Surv(heart$start, heart$stop, heart$event)

for (ties in c("efron", "breslow")) {
  ours <- fenchel(x, times, "cox", "none", ties = ties, strata = lung$sex, sample_weight = cases)
  theirs <- coxph(times ~ x + strata(lung$sex), weights = cases, ties = ties, control = precise)
  check(
    ours$converged, coef(ours)[1] == 0, near(coef(ours)[-1] / coef(theirs), rep(1, 4), 1e-5),
    near(ours$objective, -theirs$loglik[2] / sum(cases), 1e-10)
  )
  errors <- function(...) summary(ours, ...)$std_error
  naive <- if (is.null(theirs$naive.var)) theirs$var else theirs$naive.var
  robust <- update(theirs, robust = TRUE)$var * nrow(x) / (nrow(x) - 4)
  check(
    near(errors() / sqrt(diag(naive)), rep(1, 4), 1e-5),
    near(errors(cov = "robust") / sqrt(diag(robust)), rep(1, 4), 1e-5)
  )
  ours <- fenchel(transplants, periods, "cox", "none", ties = ties)
  theirs <- coxph(periods ~ transplants, ties = ties, control = precise)
  check(ours$converged, near(coef(ours)[-1] / coef(theirs), rep(1, 3), 1e-5))
  clustered <- update(theirs, cluster = heart$id)$var * 103 / 102 * 171 / 169
  check(
    near(errors(clusters = heart$id) / sqrt(diag(clustered)), rep(1, 3), 1e-5),
    near(summary(ours)$bic, BIC(theirs), 1e-6)
  )
}

folds <- rep_len(1:4, nrow(x))
lambda <- 0.2 * 0.5^(0:5)
ours <- cv_fenchel(scale(x), times, "cox", ties = "breslow", lambds = lambda, foldid = folds,
                   tol = 1e-12)
theirs <- glmnet::cv.glmnet(scale(x), times, family = "cox", lambda = lambda, foldid = folds,
                            standardize = FALSE, thresh = 1e-15)
objectives <- function(coefs) {
  loss <- function(w) -coxph(times ~ offset(drop(scale(x) %*% w)), ties = "breslow")$loglik / nrow(x)
  apply(coefs, 2, loss) + lambda * colSums(abs(coefs))
}
# glmnet stops at three digits, whatever its threshold. It divides by the events, and not by the rows.
check(
  near(coef(ours$fit)[-1, ], as.matrix(coef(theirs$glmnet.fit)), 1e-3),
  objectives(coef(ours$fit)[-1, ]) <= objectives(as.matrix(coef(theirs$glmnet.fit))),
  near(ours$cvm / mean(times[, "status"]), theirs$cvm, 1e-3),
  near(ours$lambda.min, theirs$lambda.min, 1e-12),
  says("needs loss = \"cox\"", fenchel(x, times)),
  says("of type 'left'", fenchel(x, Surv(lung$time, lung$status, type = "left"), "cox"))
)

report()
