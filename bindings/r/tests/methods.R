# coef, predict, plot and cv_fenchel, where glmnet has nothing to compare with.
source("helpers/check.R")

fit <- fenchel(dense, answer, "logistic", "none", tol = 1e-12)
check(
  near(predict(fit, dense, type = "response"), fitted(glm(answer ~ dense, binomial))),
  identical(predict(fit, dense), predict(fit, dense, type = "class")),
  is.factor(predict(fit, dense)),
  predict(fit, 1e6 * dense[signal != 0, ], type = "response") %in% 0:1
)
fit <- fenchel(dense, colour, "logistic")
each <- plogis(predict(fit, dense, type = "link"))
check(
  near(predict(fit, dense, type = "response"), each / rowSums(each), 1e-12),
  near(rowSums(predict(fit, dense, "response", offset = rep(-1e4, n))), rep(1, n), 1e-12),
  identical(dimnames(predict(fit, dense[1, , drop = FALSE], "response")),
            list(NULL, levels(colour))),
  says("gives no probabilities", predict(fenchel(dense, answer, "hinge"), dense, "response")),
  says("needs a classifier", predict(fenchel(dense, y), dense, "class"))
)

# The families of glm. A model that had an offset needs one to predict.
trials <- rep(1:5, length.out = n)
shares <- rbinom(n, trials, plogis(signal)) / trials
exact <- function(...) fenchel(dense, ..., penalty = "none")
rate <- exact(counts, "negative-binomial", theta = 3, offset = shift)
check(
  near(predict(exact(answer, "probit"), dense, "response"),
       fitted(glm(answer ~ dense, binomial("probit"), epsilon = 1e-13)), 1e-6),
  near(predict(exact(shares, "binomial", sample_weight = trials), dense),
       fitted(glm(shares ~ dense, binomial, weights = trials, epsilon = 1e-13)), 1e-6),
  near(predict(rate, dense, offset = 0) * exp(shift), predict(rate, dense, offset = shift), 1e-10),
  says("fitted with an offset", predict(rate, dense)),
  cv_fenchel(dense, counts, "tweedie", power = 1.2, n_lambdas = 3, nfolds = 3)$name == "Deviance",
  cv_fenchel(dense, y, "epsilon-insensitive", epsilon = 100, lambds = 1, nfolds = 3)$cvm == 0
)

# s picks from a path in any order, and one value leaves no axis.
path <- fenchel_path(dense, colour, "multiclass-logistic", lambds = c(0.01, 0.04, 0.02))
all <- coef(path)
check(
  identical(coef(path, s = 0.04), all[, , 2]), identical(coef(path, s = path$lambd), all),
  near(coef(path, s = 0.025), 0.75 * all[, , 3] + 0.25 * all[, , 2], 1e-12),
  identical(coef(path, s = 0.01 * (1 - 1e-15)), all[, , 1]),
  as.character(predict(path, dense, s = 0.02)) == predict(path, dense)[, 3],
  identical(coef(fit, s = fit$lambd), coef(fit)),
  says("outside the fitted", coef(path, s = 0)), says("outside the fitted", coef(path, s = 0.05)),
  says("outside the fitted", coef(fit, s = 1)), says("s must be", coef(path, s = "lambda.min"))
)

# Names must agree where both sides have them.
frame <- mtcars[-1]
numbered <- as.data.frame(dense)
fit <- fenchel(frame, mtcars$mpg)
unnamed <- fenchel(unname(as.matrix(frame)), mtcars$mpg)
check(
  says("column 1 of newx is 'disp', but the model was fitted with 'cyl'",
       predict(fit, frame[c(2, 1, 3:10)])),
  says("column 1 of newx is 'mpg'", predict(fit, mtcars[-2])),
  says("column 1 of newx is 'carb'",
       predict(fit, Matrix::Matrix(as.matrix(rev(frame)), sparse = TRUE))),
  says("column 1 of newx is 'V12'", predict(fenchel(numbered, y), rev(numbered))),
  near(predict(fit, unname(as.matrix(frame))), predict(fit, frame), 1e-12),
  near(predict(unnamed, frame), predict(unnamed, as.matrix(frame)), 1e-12),
  near(predict(unnamed, frame), predict(fit, frame), 1e-8)
)

# Objects that version 0.1.0 saved, with what it predicted.
for (saved in dget("helpers/saved-0.1.0.R")) {
  check(
    identical(coef(saved$model), saved$coef),
    isTRUE(all.equal(predict(saved$model, saved$x), saved$predicted))
  )
}

# Each default measure is the loss on the held-out rows, after a fit on a copy of the others.
folds <- rep_len(c("a", "b", "c"), n)
for (case in list(
  list(y, list(loss = "quantile", quantile = 0.8), \(y, z) pmax(0.8 * (y - z), 0.2 * (z - y))),
  list(y, list(loss = "huber", delta = 0.5),
       \(y, z) ifelse(abs(y - z) < 0.5, (y - z)^2 / 2, abs(y - z) / 2 - 1 / 8)),
  list(y, list(loss = "absolute"), \(y, z) abs(y - z)),
  list(answer, list(loss = "sqhinge"), \(y, z) as.character(y) != z)
)) {
  options <- c(case[[2]], list(penalty = "l2", lambds = c(1, 0.1), tol = 1e-11))
  search <- do.call(cv_fenchel, c(list(dense, case[[1]], foldid = folds), options))
  by_fold <- sapply(unique(folds), function(fold) {
    out <- folds == fold
    path <- do.call(fenchel_path, c(list(dense[!out, ], case[[1]][!out]), options))
    apply(predict(path, dense[out, ]), 2, \(z) mean(case[[3]](case[[1]][out], z)))
  })
  check(near(search$cvm, rowMeans(by_fold)), near(search$cvsd, apply(by_fold, 1, sd) / sqrt(3)))
}

rare <- seq_len(n) <= 10
draw <- function(seed) {
  set.seed(seed)
  cv_fenchel(dense, rare, "logistic", n_lambdas = 3, lambda_min_ratio = 0.1)
}
check(
  table(draw(1)$foldid[rare]) == 1, identical(draw(1), draw(1)),
  !identical(draw(1)$foldid, draw(2)$foldid)
)

search <- cv_fenchel(dense, y, n_lambdas = 20)
ball <- cv_fenchel(dense, y, penalty = "l1-ball", lambds = seq(2, 6, by = 0.1))
check(
  search$lambda.1se > search$lambda.min, ball$lambda.1se < ball$lambda.min,
  identical(coef(search), coef(search$fit)[, search$index[["1se"]]]),
  near(predict(search, dense, s = "lambda.min"),
       predict(search$fit, dense)[, search$index[["min"]]], 1e-12),
  identical(coef(search, s = 0.1), coef(search$fit, s = 0.1)),
  any(grepl("lambda.1se", capture.output(search))),
  says("\"lambda.min\"", coef(search, s = "best")),
  says("nfolds must be", cv_fenchel(dense, y, nfolds = 1)),
  says("nfolds must be", cv_fenchel(dense, y, nfolds = 2.5)),
  says("each of the 300 rows", cv_fenchel(dense, y, foldid = 1:3)),
  says("at least two folds", cv_fenchel(dense, y, foldid = rep(1, n))),
  says("throughout fold b", cv_fenchel(dense, y, foldid = folds, sample_weight = folds != "b")),
  says("takes 'deviance', 'mae', 'mse'", cv_fenchel(dense, y, type.measure = "auc")),
  says("both classes in every fold",
       cv_fenchel(dense, rare, "logistic", lambds = 0.1, nfolds = 11, type.measure = "auc"))
)

# A loss that R knows only by its descriptor, against R's own fit.
costs <- rgamma(n, 2, 2 / exp(signal / 4))
twin <- glm(costs ~ dense, family = Gamma("log"), control = list(epsilon = 1e-14))
by_deviance <- cv_fenchel(dense, costs, "gamma", lambds = c(10, 5), foldid = rep(1:2, n / 2))
null_deviance <- function(held) sum(Gamma()$dev.resids(costs[held], mean(costs[-held]), 1))
check(
  near(predict(fenchel(dense, costs, "gamma", "none"), dense), fitted(twin), 1e-6),
  by_deviance$name == "Deviance",
  near(by_deviance$cvm[1], (null_deviance(seq(1, n, 2)) + null_deviance(seq(2, n, 2))) / n)
)

# The axes span what is drawn, and the caller's settings win and are left as they were.
axes_of <- function(...) {
  plot(..., xaxs = "i", yaxs = "i")
  par("usr")
}
pdf(NULL)
check(
  near(axes_of(search), c(range(log(search$lambda)), min(search$cvlo), max(search$cvup))),
  near(axes_of(search$fit), c(range(log(search$lambda)), range(coef(search$fit)[-1, ]))),
  near(axes_of(search, ylim = c(0, 9), xlab = "strength", main = "A title")[3:4], c(0, 9)),
  axes_of(search$fit, label = TRUE)[1] < log(min(search$lambda)),
  identical(plot(path), path), par("mfrow") == 1,
  says("needs a path", plot(fit))
)

report()
