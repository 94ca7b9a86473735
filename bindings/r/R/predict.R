predict.fenchel <- function(object, newx, type = NULL, offset = NULL, s = NULL, ...) {
  chkDots(...)
  classifies <- !is.null(object$classes)
  if (is.null(type)) type <- if (classifies) "class" else "response"
  type <- match.arg(type, c("response", "link", "class"))
  if (type == "class" && !classifies) {
    refuse("type = \"class\" needs a classifier, but the loss is '", object$loss, "'")
  }
  if (type == "response" && !has_means(object)) {
    refuse("loss '", object$loss, "' gives no probabilities: use type = \"class\" or \"link\"")
  }
  if (isTRUE(object$has_offset) && is.null(offset)) {
    refuse(
      "the model was fitted with an offset, so it needs one to predict: pass the offset of these ",
      "rows, or offset = 0 for the rate at an exposure of 1"
    )
  }
  object <- at_strengths(object, s)
  scores <- scores_of(object, newx, offset)
  if (type == "class") {
    labels <- object$classes[c(apply(scores, 3, chosen_class))]
    return(if (object$is_path) matrix(labels, nrow(scores)) else labels)
  }
  if (type == "response") scores[] <- apply(scores, 3, response_of, object)
  drop_unused_axes(scores, object)
}

# An array of (rows, outputs, fits).
scores_of <- function(model, x, offset) {
  x <- as_design(x)
  shape <- dim(model$coefficients)
  columns <- matrix(model$coefficients, shape[1])
  slopes <- columns[-1, , drop = FALSE]
  if (is.data.frame(x) && !is.null(model$factors)) {
    matched <- match_levels(model$factors, x)
    x <- matched$x
    slopes <- slopes[matched$rows, , drop = FALSE]
    slopes[is.na(matched$rows), ] <- 0
  } else {
    require_same_columns(rownames(model$coefficients)[-1], if (!is.null(colnames(x))) coefficient_names(x))
  }
  scores <- t(naming_columns(x, .Call(C_scores, x, t(slopes), columns[1, ])))
  if (!is.null(offset)) {
    if (length(offset) != 1 && (NROW(offset) != nrow(scores) || !NCOL(offset) %in% c(1, shape[2]))) {
      refuse("offset must have ", nrow(scores), " rows, and one column or one for each output")
    }
    scores <- scores + c(offset)
  }
  array(scores, c(nrow(scores), shape[-1]), list(row_names(x), colnames(model$coefficients), NULL))
}

# Columns go by position where either side has no names. The core checks how many there are.
require_same_columns <- function(fitted, given) {
  if (length(given) != length(fitted) || identical(given, fitted)) return()
  if (identical(fitted, default_names(length(fitted))) && !setequal(given, fitted)) return()
  first <- which(!mapply(identical, given, fitted))[1]
  refuse(
    "column ", first, " of newx is '", given[first], "', but the model was fitted with '",
    fitted[first], "' there: put the columns in that order, or remove their names"
  )
}

# The functions below take the scores z of one fit, with a column for each output.

chosen_class <- function(z) if (ncol(z) == 1) 1 + (c(z) > 0) else max.col(z, "first")

link_of <- function(model) .Call(C_describe, model[["loss"]], "link")
target_of <- function(model) .Call(C_describe, model[["loss"]], "target")
has_probabilities <- function(model) !is.null(model$classes) && link_of(model) != "margin"
has_means <- function(model) is.null(model$classes) || has_probabilities(model)

# Has a column for each class. One-vs-all is normalised in logarithms, where not all can vanish.
log_probabilities <- function(z, model) {
  if (ncol(z) == 1) z <- cbind(-z, z)
  z <- switch(link_of(model),
    logit = stats::plogis(z, log.p = TRUE), probit = stats::pnorm(z, log.p = TRUE), z
  )
  z <- z - z[cbind(seq_len(nrow(z)), chosen_class(z))]
  z - log(rowSums(exp(z)))
}

# The fitted values, or the probability of every class.
means_of <- function(z, model) {
  if (has_probabilities(model)) return(exp(log_probabilities(z, model)))
  switch(link_of(model), log = exp(z), logit = stats::plogis(z), z)
}

# One output for two classes gives the probability of the second, as in glm.
response_of <- function(z, model) {
  means <- means_of(z, model)
  if (ncol(means) > ncol(z)) means[, 2] else means
}
