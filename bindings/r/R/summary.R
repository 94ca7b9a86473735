# A model keeps the expressions that gave x and y, and not the data, which may be large.
with_call <- function(model, x, y) {
  model$data <- Filter(is.language, list(x = x, y = y))
  model
}

from_call <- function(model, name, place) {
  value <- tryCatch(eval(model$data[[name]], place), error = function(condition) NULL)
  if (is.null(value)) refuse("the ", name, " of the fit is not to be found here: pass x and y")
  value
}

# The options that state the problem of a model with one fit.
problem_of <- function(model, lambd) {
  options <- model$options
  for (name in c("lambd2", "lambd3")) {
    options[[name]] <- sum(options[[name]], lambd * options[[paste0(name, "_ratio")]])
  }
  of_a_path <- c("lambds", "n_lambdas", "lambda_min_ratio", "lambd2_ratio", "lambd3_ratio")
  options[of_a_path] <- NULL
  options$lambd <- lambd
  coefficients <- matrix(model$coefficients, nrow(model$coefficients))
  options$coef <- t(coefficients[-1, , drop = FALSE])
  if (!identical(as.logical(options[["fit_intercept"]]), FALSE) && target_of(model) != "survival") {
    options$intercept <- matrix(coefficients[1, ])
  }
  options
}

# Positions among the model's coefficients, where the intercept is the first.
rows_named <- function(only, x, names) {
  owners <- if (is.data.frame(x)) c("", rep(names(x), lengths(names_by_column(x)))) else names
  if (!is.character(only) || length(only) == 0) refuse("only must be names of columns")
  for (name in setdiff(only, c(names, owners))) {
    refuse("only names '", name, "', which is not a column of x")
  }
  unique(unlist(lapply(only, function(name) which(names == name | owners == name))))
}

summarize <- function(model, place, x = from_call(model, "x", place),
                      y = from_call(model, "y", place),
                      cov = if (is.null(clusters)) "model" else "cluster", clusters = NULL,
                      level = 0.95, only = NULL, s = NULL) {
  if (is.null(model$options)) refuse("this model was stored by an earlier version: fit it again")
  if (length(if (is.null(s)) model$lambd else s) != 1) {
    refuse("a summary is of one fit: choose its lambd with s")
  }
  if (!isTRUE(level > 0 && level < 1)) refuse("level must lie strictly between 0 and 1")
  options <- problem_of(at_strengths(model, s), if (is.null(s)) model$lambd else s)
  x <- as_design(x)
  names <- rownames(model$coefficients)
  require_same_columns(names[-1], if (is.data.frame(x)) coefficient_names(x) else colnames(x))
  rows <- seq_along(names)[if (is.null(options$intercept)) -1 else TRUE]
  options$cov <- as_option("cov", cov)
  if (!is.null(only)) {
    rows <- rows_named(only, x, names)
    options$only <- as_rows("only", (rows - 2) %% length(names))
  }
  if (anyNA(clusters)) refuse("clusters contains NA")
  if (!is.null(clusters)) options$clusters <- as_rows("clusters", match(clusters, clusters) - 1)
  if (!is.null(model$classes)) y <- match(y, model$classes)
  if (target_of(model) == "survival") y <- unname(as_times(y))
  found <- naming_columns(x, .Call(C_summary, x, as_rows("y", y), options))
  if (is.null(s) && abs(found$objective - model$objective) > 1e-8 * abs(found$objective) + found$gap) {
    warning("these x and y do not give the objective of the fit: pass its own", call. = FALSE)
  }
  as_summary(found, model, rows, level)
}

as_summary <- function(found, model, rows, level) {
  found <- lapply(found, function(values) if (is.numeric(values)) replace(c(values), is.nan(values), NA) else values)
  outputs <- dim(model$coefficients)[2]
  prefixes <- colnames(model$coefficients, do.NULL = FALSE, prefix = "y")
  prefixes <- if (outputs > 1) paste0(prefixes, ": ") else ""
  every <- t(outer(prefixes, rownames(model$coefficients), paste0))
  names <- c(every[rows, ])
  for (kind in c("aliased", "separated")) {
    found[[kind]] <- t(every[c(seq_len(nrow(every))[-1], 1), ])[found[[kind]] == 1]
  }
  for (kind in c("proven_zero", "proven_nonzero")) {
    found[[kind]] <- stats::setNames(found[[kind]] == 1, names)
  }
  statistic <- found$coef / found$std_error
  width <- stats::qt((1 + level) / 2, found$df_test) * found$std_error
  letter <- if (is.finite(found$df_test)) "t" else "z"
  found$coefficients <- matrix(
    c(found$coef, found$std_error, statistic, 2 * stats::pt(-abs(statistic), found$df_test)),
    ncol = 4,
    dimnames = list(
      names, c("Estimate", "Std. Error", paste(letter, "value"), sprintf("Pr(>|%s|)", letter))
    )
  )
  found$intervals <- cbind(lower = found$coefficients[, 1] - width, upper = found$coef + width)
  names(found$error_bound) <- names
  known <- names[!is.na(found$std_error)]
  found$covariance <- matrix(found$covariance, length(known), dimnames = list(known, known))
  found$notes <- strsplit(found$notes, "\n")[[1]]
  structure(c(found, loss = model$loss), class = "summary.fenchel")
}

summary.fenchel <- function(object, ...) summarize(object, parent.frame(), ...)

vcov.fenchel <- function(object, ...) {
  table <- summarize(object, parent.frame(), ...)
  if (!nzchar(table$cov)) refuse(table$notes[1])
  names <- rownames(table$coefficients)
  known <- !is.na(table$std_error)
  covariance <- matrix(NA_real_, length(names), length(names), dimnames = list(names, names))
  covariance[known, known] <- table$covariance
  covariance
}

print.summary.fenchel <- function(x, digits = 4, ...) {
  kind <- switch(x$cov, model = "model-based", robust = "robust", cluster = "clustered", "no")
  cat(sprintf(
    "%s loss, %d rows, %s standard errors, relative gap %.2g\n\n",
    x$loss, x$observations, kind, x$relative_gap
  ))
  # Rounding to the nearest could claim more than is proven.
  bound <- sprintf("%.1e", 1.05 * x$error_bound)
  table <- data.frame(x$coefficients, `Error bound` = bound, check.names = FALSE)
  if (!nzchar(x$cov)) {
    proven <- ifelse(x$proven_zero, "zero", ifelse(x$proven_nonzero, "non-zero", ""))
    table <- cbind(table[c(1, 5)], Proven = proven)
  }
  print(table, digits = digits, ...)
  numbers <- unlist(x[c("deviance", "null_deviance", "dispersion", "df_residual", "aic", "bic")])
  numbers <- numbers[!is.na(numbers)]
  listed <- function(title, names) if (length(names) > 0) paste0(title, toString(names, 200))
  cat("", sep = "\n", strwrap(c(
    toString(paste(names(numbers), signif(numbers, 7))),
    listed("Aliased, so not determined by the data: ", x$aliased),
    listed("Separated, so with no finite optimum: ", x$separated),
    x$notes
  )))
  invisible(x)
}
