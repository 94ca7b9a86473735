# How cross-validation scores the held-out rows of one fit. A measure's `value` gets their scores z,
# and a list of their targets `y` and `weights`, with the `model` and its `options`. The targets
# of a classifier have a column for each class, with 1 in that of the label.

# From a function that gives each row's errors, which are added up over the outputs.
mean_of <- function(errors) {
  function(z, held) stats::weighted.mean(rowSums(as.matrix(errors(z, held))), held$weights)
}

residuals_of <- function(z, held) held$y - means_of(z, held$model)

# A regression's own loss, less its floor.
losses <- function(z, held) {
  stating <- c("loss", "quantile", "delta", "power", "theta", "epsilon")
  options <- held$options[intersect(names(held$options), stating)]
  .Call(C_loss_values, z, as.double(held$y), as_options(options))
}

deviances <- function(z, held) {
  if (is.null(held$model$classes)) return(2 * losses(z, held))
  -2 * held$y * log_probabilities(z, held$model)
}

# Verweij and van Houwelingen's: what the held-out rows add to the deviance of the others. It gets
# all the rows, and the options have the weights of the others.
added_deviance <- function(z, held) {
  deviance <- function(weights) {
    options <- held$options[intersect(names(held$options), c("ties", "strata"))]
    options <- as_options(c(options, list(sample_weight = weights)))
    .Call(C_cox_deviance, z, as_rows("y", held$y), options)
  }
  others <- held$options$sample_weight
  own <- held$weights - others
  added <- deviance(held$weights) - deviance(others)
  # Events beyond the fold's share add the same under any model, and would swell the standard error.
  events <- held$y[, ncol(held$y)]
  surplus <- sum(own * events) / sum(held$weights * events) - sum(own) / sum(held$weights)
  z[] <- 0
  (added - surplus * deviance(held$weights)) / sum(own)
}

is_scored_by <- function(model, words) grepl(words, .Call(C_describe, model$loss, "scorer"))

# The weighted share of pairs in which the second class scores higher, with a half for each tie.
area_under_roc <- function(z, held) {
  margin <- if (ncol(z) == 1) c(z) else z[, 2] - z[, 1]
  by_score <- rowsum(held$y * held$weights, rank(margin, ties.method = "min"))
  pairs <- prod(colSums(by_score))
  if (pairs == 0) refuse("type.measure = \"auc\" needs both classes in every fold")
  sum(by_score[, 2] * (cumsum(by_score[, 1]) - by_score[, 1] / 2)) / pairs
}

# The first that applies to a model is its default.
measures <- list(
  pinball = list(
    name = "Pinball loss", applies = function(model) is_scored_by(model, "pinball"),
    value = mean_of(losses)
  ),
  huber = list(
    name = "Huber loss", applies = function(model) is_scored_by(model, "huber"),
    value = mean_of(losses)
  ),
  insensitive = list(
    name = "Insensitive loss", applies = function(model) is_scored_by(model, "insensitive"),
    value = mean_of(losses)
  ),
  deviance = list(
    name = "Deviance",
    applies = function(model) is_scored_by(model, "deviance|squared_error|log_loss"),
    value = mean_of(deviances)
  ),
  class = list(
    name = "Misclassification error", applies = function(model) !is.null(model$classes),
    value = mean_of(function(z, held) chosen_class(z) != chosen_class(held$y))
  ),
  mae = list(
    name = "Mean absolute error", applies = function(model) has_means(model),
    value = mean_of(function(z, held) abs(residuals_of(z, held)))
  ),
  mse = list(
    name = "Mean squared error", applies = function(model) has_means(model),
    value = mean_of(function(z, held) residuals_of(z, held)^2)
  ),
  auc = list(
    name = "AUC", applies = function(model) length(model$classes) == 2,
    value = area_under_roc, is_gain = TRUE
  )
)

find_measure <- function(type, model) {
  if (target_of(model) == "survival") {
    measures <- list(deviance = list(
      name = "Partial likelihood deviance", applies = function(model) TRUE, value = added_deviance
    ))
  }
  valid <- names(Filter(function(measure) measure$applies(model), measures))
  # The deviance of the square loss is better known by this name.
  if (identical(type, "default")) type <- if (is_scored_by(model, "squared_error")) "mse" else valid[1]
  if (!is.character(type) || length(type) != 1 || !type %in% valid) {
    refuse(
      "type.measure is ", deparse1(type), ", but this model takes ", toString(sQuote(valid, FALSE))
    )
  }
  measures[[type]]
}
