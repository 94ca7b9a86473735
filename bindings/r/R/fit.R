fenchel <- function(x, y, loss = "square", penalty = "l2", lambd = NULL, ...) {
  options <- list(loss = loss, penalty = penalty, lambd = lambd, ...)
  with_call(fit_models(x, y, options, is_path = FALSE), substitute(x), substitute(y))
}

# `lambds` follows the dots so that R does not take `lambd` for an abbreviation of it.
fenchel_path <- function(x, y, loss = "square", penalty = "l1", ..., lambds = NULL) {
  options <- list(loss = loss, penalty = penalty, lambds = lambds, ...)
  with_call(fit_models(x, y, options, is_path = TRUE), substitute(x), substitute(y))
}

default_names <- function(count) paste0("V", seq_len(count))

# The core writes column j, counted from 0, as X[:, j].
with_names <- function(text, features) {
  places <- gregexpr("X\\[:, [0-9]+\\]", text)
  columns <- as.integer(gsub("[^0-9]", "", regmatches(text, places)[[1]]))
  regmatches(text, places) <- list(sQuote(features[columns + 1], FALSE))
  text
}

# Of a path, only the worst fit is reported.
warn_about <- function(model, warnings, notices, features) {
  worst <- order(nzchar(warnings), model$relative_gap, decreasing = TRUE)[1]
  subject <- sprintf("the fit at lambd = %.3g", model$lambd[worst])
  for (text in c(sub("The fit", subject, warnings[worst], fixed = TRUE), max(notices))) {
    if (nzchar(text)) warning(with_names(text, features), call. = FALSE)
  }
}

fit_models <- function(x, y, options, is_path) {
  x <- as_design(x)
  options <- as_options(by_position(options, x))
  features <- coefficient_names(x)
  if (target_of(options) == "survival") {
    y <- unname(as_times(y))
  } else if (inherits(y, "Surv")) {
    refuse("y is a Surv, which needs loss = \"cox\"")
  }
  labels <- NULL
  if (target_of(options) == "labels") {
    if (NCOL(y) != 1 || anyNA(y)) refuse("y must be a vector of labels, without NA")
    labels <- sort(unique(c(y)))
    y <- match(y, labels)
  }
  fits <- naming_columns(x, .Call(C_fit, x, as_rows("y", y), options, is_path))

  field <- function(name) unlist(lapply(fits, `[[`, name))
  model <- sapply(
    c("lambd", "objective", "gap", "relative_gap", "epochs", "solver", "status"), field,
    simplify = FALSE
  )
  model$converged <- model$status == "converged"
  model$loss <- options[["loss"]]
  model$is_path <- is_path
  model$options <- options
  model$has_offset <- !is.null(options[["offset"]])
  model$classes <- labels[fits[[1]]$classes]
  outputs <- length(fits[[1]]$intercept)
  model$factors <- describe_factors(x, fits[[1]])
  warn_about(model, field("warning"), field("notice"), features)
  model$coefficients <- array(
    unlist(lapply(fits, function(fit) t(cbind(fit$intercept, fit$coef)))),
    dim = c(length(features) + 1, outputs, length(fits)),
    dimnames = list(
      c("(Intercept)", features),
      if (length(model$classes) == outputs) as.character(model$classes) else colnames(y),
      NULL
    )
  )
  structure(model, class = "fenchel")
}
