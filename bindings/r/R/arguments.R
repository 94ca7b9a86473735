# Puts R's objects in the forms that src/calls.c takes. The core checks their values.

array_options <- c(
  "sample_weight", "offset", "penalty_factor", "groups", "lower", "upper", "init_coef",
  "init_intercept", "lambds", "strata"
)

refuse <- function(...) stop(..., call. = FALSE)

# A matrix of doubles, a dgCMatrix and the columns of a data frame are passed on as they are.
as_design <- function(x) {
  if (inherits(x, "dgCMatrix")) return(x)
  if (is.data.frame(x) && all(lengths(x) == nrow(x))) return(as_frame(x))
  if (is.data.frame(x)) x <- as.matrix(x)
  if (!is.matrix(x) || !(is.numeric(x) || is.logical(x))) {
    refuse("x must be a numeric matrix or a dgCMatrix, not a ", class(x)[1], " of type ", typeof(x))
  }
  if (!is.double(x)) storage.mode(x) <- "double"
  x
}

as_rows <- function(name, values) {
  if (!(is.numeric(values) || is.logical(values)) || length(dim(values)) > 2) {
    refuse(name, " must be a numeric vector or matrix")
  }
  t(matrix(as.double(values), NROW(values)))
}

# The columns (time, event) or (start, stop, event) of the package survival's Surv.
as_times <- function(y) {
  if (!inherits(y, "Surv")) return(y)
  if (!attr(y, "type") %in% c("right", "counting")) {
    refuse("a Surv must be of type 'right' or 'counting', but y is of type '", attr(y, "type"), "'")
  }
  matrix(unclass(y), nrow(y))
}

as_option <- function(name, value) {
  if (name %in% c("groups", "strata")) value <- as.integer(factor(value))
  if (name %in% array_options) return(as_rows(name, value))
  if (!is.atomic(value) || is.factor(value) || length(value) != 1 || is.na(value)) {
    refuse(name, " must be one value, and not NA")
  }
  as.vector(value)
}

as_options <- function(options) {
  if (!all(nzchar(names(options)))) refuse("every option must be given by name")
  # c() names the entries of this list "solver_options.memory" and so on.
  options <- c(
    options[names(options) != "solver_options"],
    solver_options = as.list(options[["solver_options"]])
  )
  options <- Filter(Negate(is.null), options)
  Map(as_option, names(options), options)
}
