\name{fenchel}
\alias{fenchel}
\alias{fenchel_path}
\alias{coef.fenchel}
\alias{predict.fenchel}
\title{Regularised linear models with a proven duality gap}
\description{
  \code{fenchel} minimises the mean loss plus a penalty. \code{fenchel_path} does so for many
  strengths of the penalty. Each fit proves how far it can be from the optimum.
}
\usage{
fenchel(x, y, loss = "square", penalty = "l2", lambd = NULL, ...)
fenchel_path(x, y, loss = "square", penalty = "l1", ..., lambds = NULL)
\method{coef}{fenchel}(object, ...)
\method{predict}{fenchel}(object, newx, type = c("response", "link"), offset = NULL, ...)
}
\arguments{
  \item{x, newx}{A matrix of doubles or a \code{dgCMatrix}, which is read in place. An integer or
    logical matrix, or a numeric data frame, is converted.}
  \item{y}{Targets, as a vector or a matrix. For a classification loss, labels of any type.}
  \item{loss, penalty}{Names. An unknown one gets the list of those that are valid.}
  \item{lambd}{The strength of the penalty; by default 1 over the sum of the weights.}
  \item{lambds}{The strengths, fitted in the order given; by default a decreasing grid.}
  \item{...}{Options by name, such as \code{tol}, \code{sample_weight}, \code{standardize},
    \code{lower}, \code{upper}, \code{solver} and \code{n_lambdas}.}
  \item{object}{A fit or a path.}
  \item{type}{\code{"response"} gives labels, or the fitted mean or quantile. \code{"link"} gives
    the linear scores.}
  \item{offset}{Added to the scores.}
}
\value{
  A list of class \code{fenchel}, in which \code{lambd}, \code{objective}, \code{gap},
  \code{relative_gap}, \code{converged}, \code{status}, \code{solver} and \code{epochs} have an entry
  for each fit. \code{coef} puts the intercept first. \code{coef} and \code{predict} gain an axis for
  several outputs, and a last axis for a path.
}
\examples{
x <- as.matrix(iris[, 1:4])
fit <- fenchel(x, iris$Species, loss = "multiclass-logistic", lambd = 0.01)
fit$gap
table(predict(fit, x), iris$Species)

path <- fenchel_path(as.matrix(mtcars[, -1]), mtcars$mpg, n_lambdas = 10, standardize = TRUE)
coef(path)[, 5]
}
