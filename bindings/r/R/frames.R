# A data frame has the fit of its one-hot matrix, with a coefficient for each level of a factor.

# Strings become factors, sorted by their bytes so that no locale changes the reference level.
as_frame <- function(x) {
  for (j in seq_along(x)) {
    column <- x[[j]]
    if (is.character(column)) x[[j]] <- factor(column, sort(unique(column), method = "radix"))
    if (!(is.factor(x[[j]]) || is.numeric(column) || is.logical(column))) {
      refuse("column '", names(x)[j], "' of x is a ", class(column)[1],
             ", which is neither numbers nor a factor")
    }
    if (anyNA(column)) {
      refuse("column '", names(x)[j], "' of x has NA at row ", which(is.na(column))[1])
    }
  }
  x
}

# For each column, the names of its coefficients.
names_by_column <- function(x) {
  Map(function(name, column) if (is.factor(column)) paste0(name, "[", levels(column), "]") else name,
      names(x), x)
}

coefficient_names <- function(x) {
  if (is.data.frame(x)) return(unlist(names_by_column(x), use.names = FALSE))
  if (is.null(colnames(x))) default_names(ncol(x)) else colnames(x)
}

# Those that a data frame has only by default are left out, as as.matrix does.
row_names <- function(x) if (!is.data.frame(x) || .row_names_info(x) > 0) rownames(x)

# The core's errors count columns from 0, and count each level.
naming_columns <- function(x, code) {
  if (!is.data.frame(x)) return(code)
  withCallingHandlers(code, error = function(condition) {
    text <- conditionMessage(condition)
    found <- regmatches(text, regexec("(column|feature) ([0-9]+)", text))[[1]]
    name <- coefficient_names(x)[as.integer(found[3]) + 1]
    if (length(found) > 0) refuse(sub(found[1], paste0("column '", name, "'"), text, fixed = TRUE))
  })
}

# Spreads the options that are named by column over the coefficients.
by_position <- function(options, x) {
  if (!is.data.frame(x)) return(options)
  owners <- rep(names(x), lengths(names_by_column(x)))
  defaults <- list(penalty_factor = 1, lower = -Inf, upper = Inf, groups = paste0("\r", owners))
  for (option in names(defaults)) {
    given <- unlist(options[[option]])
    if (is.null(names(given)) || identical(names(given), coefficient_names(x))) next
    for (name in setdiff(names(given), owners)) {
      refuse(option, " names '", name, "', which is not a column of x")
    }
    options[[option]] <- ifelse(owners %in% names(given), given[owners], defaults[[option]])
  }
  options
}

# The levels of each column, and those that a factor without a penalty can predict for.
describe_factors <- function(x, fit) {
  if (!is.data.frame(x) || !any(vapply(x, is.factor, TRUE))) return(NULL)
  sizes <- lengths(names_by_column(x))
  Map(function(column, first) {
    if (!is.factor(column)) return(list())
    is_seen <- !(first + seq_len(nlevels(column)) - 1) %in% fit$unseen
    list(levels = levels(column), known = if (first %in% fit$unpenalised_factors) levels(column)[is_seen])
  }, x, cumsum(sizes) - sizes)
}

# A new frame with the model's columns as factors, and for each of its coefficients the row of the
# model's. A level that the fit did not have has none.
match_levels <- function(factors, x) {
  if (length(x) != length(factors)) {
    refuse("newx has ", length(x), " columns, but the model was fitted with ", length(factors))
  }
  require_same_columns(names(factors), names(x))
  rows <- list()
  first <- 0
  for (j in seq_along(x)) {
    fitted <- factors[[j]]
    if (is.null(fitted$levels)) {
      if (is.factor(x[[j]])) refuse("column '", names(x)[j], "' was not a factor in the fit")
      rows[[j]] <- first + 1
    } else {
      x[[j]] <- as.factor(x[[j]])
      found <- levels(x[[j]])[tabulate(x[[j]], nlevels(x[[j]])) > 0]
      for (level in if (!is.null(fitted$known)) setdiff(found, fitted$known)) {
        refuse("column '", names(x)[j], "' has the level '", level, "', which the fit did not see")
      }
      rows[[j]] <- first + match(levels(x[[j]]), fitted$levels)
    }
    first <- first + max(1, length(fitted$levels))
  }
  list(x = x, rows = unlist(rows))
}
