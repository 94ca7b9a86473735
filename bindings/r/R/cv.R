cv_fenchel <- function(x, y, loss = "square", penalty = "l1", ..., lambds = NULL, nfolds = 10,
                       foldid = NULL, type.measure = "default") {
  x <- as_design(x)
  require_folds(nfolds, foldid, nrow(x))
  options <- list(loss = loss, penalty = penalty, lambds = lambds, ...)
  fit <- fit_models(x, y, options, is_path = TRUE)
  measure <- find_measure(type.measure, fit)
  labels <- if (!is.null(fit$classes)) match(y, fit$classes)
  targets <- if (is.null(labels)) as.matrix(as_times(y)) else outer(labels, seq_along(fit$classes), "==")
  if (is.null(foldid)) foldid <- draw_folds(nfolds, nrow(x), labels)
  weights <- as.double(options[["sample_weight"]])
  if (length(weights) == 0) weights <- rep(1, nrow(x))
  folds <- split(seq_len(nrow(x)), foldid, drop = TRUE)
  sizes <- vapply(folds, function(rows) sum(weights[rows]), 0)
  if (any(sizes == 0)) refuse("sample_weight is 0 throughout fold ", names(folds)[sizes == 0][1])

  options[c("n_lambdas", "lambda_min_ratio")] <- NULL
  options$lambds <- fit$lambd
  # Rows without weight count for nothing, so a fold's fit needs no copy of x.
  score_fold <- function(rows) {
    options$sample_weight <- replace(weights, rows, 0)
    model <- fit_models(x, y, options, is_path = TRUE)
    if (target_of(fit) == "survival") {
      scores <- scores_of(model, x, options[["offset"]])
      return(apply(scores, 3, measure$value, list(y = targets, weights = weights, options = options)))
    }
    held_out <- function(values) if (!is.null(values)) as.matrix(values)[rows, , drop = FALSE]
    # A level that only this fold has counts for nothing.
    model$factors <- NULL
    scores <- scores_of(model, x[rows, , drop = FALSE], held_out(options[["offset"]]))
    held <- list(y = held_out(targets), weights = weights[rows], model = model, options = options)
    apply(scores, 3, measure$value, held)
  }
  by_fold <- matrix(unlist(lapply(folds, score_fold)), ncol = length(folds))

  average <- function(values) drop(values %*% sizes) / sum(sizes)
  cvm <- average(by_fold)
  cvsd <- sqrt(average((by_fold - cvm)^2) / (length(folds) - 1))
  error <- if (isTRUE(measure$is_gain)) -cvm else cvm
  # Under a ball, lambd is a radius, and the simplest model has the least.
  simplest_first <- order(fit$lambd, decreasing = !endsWith(penalty, "-ball"))
  simplest_within <- function(limit) simplest_first[which(error[simplest_first] <= limit)[1]]
  best <- simplest_within(min(error))
  index <- c(min = best, `1se` = simplest_within(error[best] + cvsd[best]))
  structure(class = "cv_fenchel", list(
    lambda = fit$lambd, cvm = cvm, cvsd = cvsd, cvup = cvm + cvsd, cvlo = cvm - cvsd,
    nzero = count_nonzero(fit), name = measure$name, lambda.min = fit$lambd[index[["min"]]],
    lambda.1se = fit$lambd[index[["1se"]]], index = index, foldid = foldid, fit = fit
  ))
}

require_folds <- function(nfolds, foldid, rows) {
  if (is.null(foldid)) {
    if (!is.numeric(nfolds) || length(nfolds) != 1 || !nfolds %in% seq_len(rows)[-1]) {
      refuse("nfolds must be a whole number from 2 to ", rows, ", the number of rows")
    }
  } else if (!is.atomic(foldid) || length(foldid) != rows || anyNA(foldid)) {
    refuse("foldid must name a fold for each of the ", rows, " rows, without NA")
  } else if (length(unique(foldid)) < 2) {
    refuse("foldid must name at least two folds")
  }
}

# Deals the rows out in a random order, class by class, so that every fold gets its share of each.
draw_folds <- function(nfolds, rows, labels) {
  dealt <- sample.int(rows)
  if (!is.null(labels)) dealt <- dealt[order(labels[dealt])]
  replace(integer(rows), dealt, rep_len(seq_len(nfolds), rows))
}

chosen_strengths <- function(search, s) {
  if (!is.character(s)) return(s)
  if (!all(s %in% c("lambda.min", "lambda.1se"))) {
    refuse("s must be \"lambda.min\", \"lambda.1se\" or values of lambd, not ", deparse1(s))
  }
  unlist(search[s], use.names = FALSE)
}

coef.cv_fenchel <- function(object, s = "lambda.1se", ...) {
  coef(object$fit, s = chosen_strengths(object, s), ...)
}

predict.cv_fenchel <- function(object, newx, s = "lambda.1se", ...) {
  predict(object$fit, newx, s = chosen_strengths(object, s), ...)
}

print.cv_fenchel <- function(x, ...) {
  cat(x$name, "over", length(unique(x$foldid)), "folds\n")
  rows <- data.frame(lambd = x$lambda, cvm = x$cvm, cvsd = x$cvsd, nonzero = x$nzero)[x$index, ]
  print(`rownames<-`(rows, c("lambda.min", "lambda.1se")), ...)
  invisible(x)
}
