\name{cv_fenchel}
\alias{cv_fenchel}
\alias{coef.cv_fenchel}
\alias{predict.cv_fenchel}
\alias{plot.cv_fenchel}
\title{Choose the strength of the penalty by cross-validation}
\description{
  Fits a path to all the rows, and the same strengths without each fold in turn, and scores those
  fits on the rows that they left out.
}
\usage{
cv_fenchel(x, y, loss = "square", penalty = "l1", ..., lambds = NULL, nfolds = 10,
           foldid = NULL, type.measure = "default")
\method{coef}{cv_fenchel}(object, s = "lambda.1se", ...)
\method{predict}{cv_fenchel}(object, newx, s = "lambda.1se", ...)
\method{plot}{cv_fenchel}(x, col = "firebrick", ...)
}
\arguments{
  \item{x, y, loss, penalty, lambds, newx}{As for \code{\link{fenchel_path}}. For \code{plot},
    \code{x} is a result of \code{cv_fenchel}.}
  \item{...}{Options of \code{\link{fenchel_path}}, of which \code{sample_weight} also weighs the
    scores. For the methods, arguments of \code{\link{predict.fenchel}} such as \code{type}, or
    graphical parameters.}
  \item{nfolds}{How many folds to draw, with R's generator. Each gets its share of every class.}
  \item{foldid}{The fold of each row, in place of a draw.}
  \item{type.measure}{\code{"mse"}, \code{"mae"}, \code{"deviance"}, \code{"class"}, \code{"auc"},
    \code{"pinball"}, \code{"huber"} or \code{"insensitive"}.
    The default is the one that matches the loss, and
    \code{"class"} for a classifier without probabilities.}
  \item{object}{A result of \code{cv_fenchel}.}
  \item{s}{\code{"lambda.1se"}, \code{"lambda.min"}, or values of \code{lambd}.}
  \item{col}{The colour of the means.}
}
\value{
  A list of class \code{cv_fenchel}.
  \item{lambda, nzero}{The values of \code{lambd}, and the number of nonzero coefficients at each.}
  \item{name, cvm, cvsd}{The measure, its mean over the folds, and the standard error of that.}
  \item{cvlo, cvup}{The mean less, and plus, one standard error.}
  \item{lambda.min}{Where the mean is best.}
  \item{lambda.1se}{The simplest model whose mean is within one standard error of the best.}
  \item{index}{The places of those two in \code{lambda}.}
  \item{foldid}{The fold of each row.}
  \item{fit}{The path on all the rows.}
}
\examples{
x <- as.matrix(mtcars[, -1])
set.seed(1)
search <- cv_fenchel(x, mtcars$mpg, standardize = TRUE)
search
plot(search)
coef(search, s = "lambda.min")
predict(search, x[1:3, ])
}
