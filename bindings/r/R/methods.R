# `values` is (anything, outputs, fits). One output has no axis, and nor has a fit that is no path.
drop_unused_axes <- function(values, model) {
  keep <- c(TRUE, dim(values)[2] > 1, model$is_path)
  if (sum(keep) == 1) return(stats::setNames(c(values), rownames(values)))
  array(values, dim(values)[keep], dimnames(values)[keep])
}

count_nonzero <- function(model) apply(model$coefficients[-1, , , drop = FALSE] != 0, 3, sum)

# Keeps the coefficients at the strengths `s`: a fit's own, or a linear mix of two neighbours'.
at_strengths <- function(model, s) {
  if (is.null(s)) return(model)
  if (!is.numeric(s) || length(s) == 0 || anyNA(s)) refuse("s must be values of lambd, without NA")
  ascending <- order(model$lambd)
  lambd <- model$lambd[ascending]
  last <- length(lambd)
  # A penalty that leaves no coefficient gives the same model however much stronger it is.
  most <- if (count_nonzero(model)[ascending[last]] == 0) Inf else lambd[last]
  # An end of the path may have been through rounding, as in exp(log(lambd)).
  slack <- 1e-12
  outside <- s < lambd[1] * (1 - slack) | s > most * (1 + slack)
  if (any(outside)) {
    refuse(sprintf(
      "s = %g is outside the fitted values of lambd, from %g to %g: fit that value too",
      s[outside][1], lambd[1], lambd[last]
    ))
  }
  s <- pmin(pmax(s, lambd[1]), lambd[last])
  below <- findInterval(s, lambd)
  above <- pmin(below + 1, last)
  share <- ifelse(s > lambd[below], (s - lambd[below]) / (lambd[above] - lambd[below]), 0)
  part <- function(fits, weights) {
    sweep(model$coefficients[, , ascending[fits], drop = FALSE], 3, weights, "*")
  }
  model$coefficients <- part(below, 1 - share) + part(above, share)
  model$is_path <- length(s) > 1
  model
}

coef.fenchel <- function(object, s = NULL, ...) {
  chkDots(...)
  object <- at_strengths(object, s)
  drop_unused_axes(object$coefficients, object)
}

print.fenchel <- function(x, ...) {
  fields <- x[c("lambd", "objective", "gap", "converged", "solver")]
  print(data.frame(fields, nonzero = count_nonzero(x)), row.names = x$is_path, ...)
  invisible(x)
}
