# glmnet solves the same problems. Its answers must be near ours, and never beat our lower bound.
source("helpers/check.R")
suppressMessages(library(glmnet))

peer <- function(..., standardize = FALSE) glmnet(..., standardize = standardize, thresh = 1e-15)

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
    predict(ours, x, offset = shift) == c(predict(theirs, x, type = "class", newoffset = shift)),
    near(predict(ours, x, "response", shift), predict(theirs, x, type = "response", newoffset = shift))
  )

  ours <- fenchel(x, colour, "multiclass-logistic", lambd = 0.02, tol = 1e-12)
  theirs <- peer(x, colour, "multinomial", alpha = 0, lambda = 0.02)
  check(
    near(coef(ours)[-1, ], sapply(theirs$beta, as.vector)), colnames(coef(ours)) == levels(colour),
    predict(ours, x) == c(predict(theirs, x, type = "class")),
    near(predict(ours, x, type = "response"), predict(theirs, x, type = "response")[, , 1])
  )

  ours <- fenchel(x, counts, "poisson", "l1", 0.02, offset = shift, tol = 1e-12)
  theirs <- peer(x, counts, "poisson", lambda = 0.02, offset = shift)
  check(near(predict(ours, x, offset = shift), predict(theirs, x, type = "response", newoffset = shift)))

  ours <- fenchel(x, both, penalty = "l1l2", lambd = 0.05, tol = 1e-12)
  theirs <- peer(x, both, "mgaussian", lambda = 0.05)
  check(near(predict(ours, x), predict(theirs, x)[, , 1]))

  ours <- fenchel_path(x, y, n_lambdas = 20, lambda_min_ratio = 0.01, standardize = TRUE, tol = 1e-12)
  theirs <- peer(x, y, nlambda = 20, lambda.min.ratio = 0.01, standardize = TRUE)
  check(
    ours$converged, near(ours$lambd, theirs$lambda, 1e-9),
    near(coef(ours), as.matrix(coef(theirs))), near(predict(ours, x), predict(theirs, x))
  )
  s <- c(0.1, 100, theirs$lambda[7], 0.4)
  check(
    near(coef(ours, s = s), as.matrix(coef(theirs, s = s))),
    near(predict(ours, x, s = 0.1), c(predict(theirs, x, s = 0.1)))
  )

  ours <- fenchel_path(x, answer, "logistic", lambds = c(0.05, 0.01), tol = 1e-12)
  theirs <- peer(x, answer, "binomial", lambda = c(0.05, 0.01))
  check(
    predict(ours, x) == predict(theirs, x, type = "class"),
    near(predict(ours, x, type = "response"), predict(theirs, x, type = "response"))
  )
}

# On the same folds and strengths, each measure and both choices are those of cv.glmnet.
folds <- sample(rep_len(1:5, n), prob = seq_len(n))
lambda <- 0.3 * 0.7^(0:14)
for (case in list(
  list(y, "gaussian", "square", "l1", c("default", "deviance", "mae"), offset = shift),
  list(answer, "binomial", "logistic", "l1", c("default", "class", "auc", "mse", "mae")),
  list(colour, "multinomial", "multiclass-logistic", "l1", c("default", "class", "mse")),
  list(counts, "poisson", "poisson", "l1", c("default", "mse"), offset = shift),
  list(both, "mgaussian", "square", "l1l2", "default")
)) {
  for (measure in case[[5]]) {
    ours <- cv_fenchel(sparse, case[[1]], case[[3]], case[[4]], lambds = lambda, foldid = folds,
                       type.measure = measure, sample_weight = weights, offset = case$offset,
                       standardize = TRUE, tol = 1e-12)
    theirs <- cv.glmnet(dense, case[[1]], family = case[[2]], lambda = lambda, foldid = folds,
                        type.measure = measure, weights = weights, offset = case$offset,
                        thresh = 1e-15, maxit = 1e6)
    cat(case[[2]], measure, "\n")
    check(
      near(ours$cvm, theirs$cvm), near(ours$cvsd, theirs$cvsd),
      near(ours$lambda.min, theirs$lambda.min, 1e-12), near(ours$lambda.1se, theirs$lambda.1se, 1e-12)
    )
  }
}

report()
