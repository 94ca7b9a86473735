\name{fenchel}
\alias{fenchel}
\alias{fenchel_path}
\alias{coef.fenchel}
\alias{predict.fenchel}
\alias{plot.fenchel}
\title{Regularised linear models with a proven duality gap}
\description{
  \code{fenchel} minimises the mean loss plus a penalty. \code{fenchel_path} does so for many
  strengths of the penalty. Each fit proves how far it can be from the optimum.
}
\usage{
fenchel(x, y, loss = "square", penalty = "l2", lambd = NULL, ...)
fenchel_path(x, y, loss = "square", penalty = "l1", ..., lambds = NULL)
\method{coef}{fenchel}(object, s = NULL, ...)
\method{predict}{fenchel}(object, newx, type = NULL, offset = NULL, s = NULL, ...)
\method{plot}{fenchel}(x, label = FALSE, col = grDevices::hcl.colors(8, "Dark 3"), ...)
}
\arguments{
  \item{x, newx}{A matrix of doubles, a \code{dgCMatrix} or a data frame, which is read in place. An
    integer or logical matrix is converted. A frame's factors and strings have a coefficient for
    each level, matched by value in \code{newx}; without a penalty the first is the reference. If \code{x} and \code{newx} both have
    column names, they must be the same and in the same order. For \code{plot}, \code{x} is a path.}
  \item{y}{Targets, as a vector or a matrix. For a classification loss, labels of any type.
    For \code{loss = "cox"}, a \code{Surv}, or a matrix with its columns; the options \code{ties} and
    \code{strata} go with it, and the intercept is 0.}
  \item{loss, penalty}{Names. An unknown one gets the list of those that are valid.}
  \item{lambd}{The strength of the penalty; by default 1 over the sum of the weights.}
  \item{lambds}{The strengths, fitted in the order given; by default a decreasing grid.}
  \item{...}{Options by name, such as \code{tol}, \code{sample_weight}, \code{standardize},
    \code{lower}, \code{upper}, \code{solver} and \code{n_lambdas}. For \code{plot}, graphical
    parameters.}
  \item{object}{A fit or a path.}
  \item{s}{The values of \code{lambd} that are wanted; by default all that were fitted. Between two
    of those the coefficients are interpolated linearly, and have no proven gap. A value outside
    their range is refused, unless it is above a fit whose coefficients are all zero.}
  \item{type}{\code{"class"} gives labels, and is a classifier's default. \code{"response"} gives the
    fitted mean or quantile, and is a regression's default. Under the losses \code{"logistic"}, \code{"probit"} and
    \code{"multiclass-logistic"} it gives a probability for each output: with one output, that of the
    second class. \code{"link"} gives the linear scores.}
  \item{offset}{Added to the scores. A model that was fitted with an offset needs one, and
    \code{offset = 0} gives its rate.}
  \item{label, col}{Whether to name the curves, and their colours.}
}
\value{
  A list of class \code{fenchel}, in which \code{lambd}, \code{objective}, \code{gap},
  \code{relative_gap}, \code{converged}, \code{status}, \code{solver} and \code{epochs} have an entry
  for each fit. \code{coef} puts the intercept first. \code{coef} and \code{predict} gain an axis for
  several outputs, and a last axis for a path, unless \code{s} is one value.

  \code{plot} draws the coefficients against the logarithm of \code{lambd}, in a panel for each output,
  with the number that are not zero along the top.
}
\seealso{\code{\link{cv_fenchel}}, \code{\link{summary.fenchel}}}
\examples{
x <- as.matrix(iris[, 1:4])
fit <- fenchel(x, iris$Species, loss = "multiclass-logistic", lambd = 0.01)
fit$gap
table(predict(fit, x), iris$Species)
head(predict(fit, x, type = "response"))

path <- fenchel_path(as.matrix(mtcars[, -1]), mtcars$mpg, n_lambdas = 10, standardize = TRUE)
coef(path)[, 5]
coef(path, s = 0.5)
plot(path, label = TRUE)
}
