# `values` is (anything, outputs, fits). One output has no axis, and nor has a fit that is no path.
drop_unused_axes <- function(values, model) {
  keep <- c(TRUE, dim(values)[2] > 1, model$is_path)
  if (sum(keep) == 1) return(stats::setNames(c(values), rownames(values)))
  array(values, dim(values)[keep], dimnames(values)[keep])
}

coef.fenchel <- function(object, ...) {
  chkDots(...)
  drop_unused_axes(object$coefficients, object)
}

predict.fenchel <- function(object, newx, type = c("response", "link"), offset = NULL, ...) {
  chkDots(...)
  type <- match.arg(type)
  shape <- dim(object$coefficients)
  columns <- matrix(object$coefficients, shape[1])
  scores <- t(.Call(C_scores, as_design(newx), t(columns[-1, , drop = FALSE]), columns[1, ]))
  if (!is.null(offset)) {
    if (NROW(offset) != nrow(scores) || !NCOL(offset) %in% c(1, shape[2])) {
      refuse("offset must have ", nrow(scores), " rows, and one column or one for each output")
    }
    scores <- scores + c(offset)
  }
  scores <- array(
    scores, c(nrow(scores), shape[-1]), list(rownames(newx), colnames(object$coefficients), NULL)
  )
  if (type == "response" && !is.null(object$classes)) return(labels_of(scores, object))
  if (type == "response" && object$loss == "poisson") scores <- exp(scores)
  drop_unused_axes(scores, object)
}

labels_of <- function(scores, model) {
  choose <- function(z) if (ncol(z) == 1) 1 + (z > 0) else max.col(z, "first")
  labels <- model$classes[c(apply(scores, 3, choose))]
  if (model$is_path) matrix(labels, nrow(scores)) else labels
}

print.fenchel <- function(x, ...) {
  nonzero <- apply(x$coefficients[-1, , , drop = FALSE] != 0, 3, sum)
  fields <- x[c("lambd", "objective", "gap", "converged", "solver")]
  print(data.frame(fields, nonzero), row.names = x$is_path, ...)
  invisible(x)
}
