\name{summary.fenchel}
\alias{summary.fenchel}
\alias{vcov.fenchel}
\title{Standard errors, and proven bounds on the coefficients}
\description{
  A table of a fit's coefficients, with tests and with a proven bound on the distance from each to
  the exact minimiser's. Where the penalty selects features there are no standard errors, and the
  table shows which coefficients are proven to be zero, and which not.
}
\usage{
\method{summary}{fenchel}(object, ...)
\method{vcov}{fenchel}(object, ...)
}
\arguments{
  \item{object}{A fit, or a path.}
  \item{...}{Any of these:
    \describe{
      \item{\code{x}, \code{y}}{The data of the fit. A model does not hold them, so by default the
        expressions that it was fitted with are evaluated again, where the summary is called.}
      \item{\code{cov}}{\code{"model"}, \code{"robust"} (HC1) or \code{"cluster"} (with Stata's
        correction). The default is the first, or with \code{clusters} the last.}
      \item{\code{clusters}}{A label for each row.}
      \item{\code{level}}{The confidence level of the intervals, by default 0.95.}
      \item{\code{only}}{The names of the columns that the table shows. A model with thousands of
        fixed effects then needs no inverse of its whole Hessian.}
      \item{\code{s}}{For a path, one value of \code{lambd}.}
    }
  }
}
\value{
  \code{summary} gives a list. \code{coefficients} is the matrix that \code{summary.glm} has, and
  \code{intervals} has the confidence intervals. \code{error_bound}, \code{proven_zero} and
  \code{proven_nonzero} have an entry for each row. \code{aliased} names the coefficients that the
  data do not determine, and \code{separated} those with no finite optimum. There are also
  \code{deviance}, \code{null_deviance}, \code{dispersion}, \code{df_model}, \code{df_residual},
  \code{log_likelihood}, \code{aic} and \code{bic}. The last two do not count a dispersion as a
  parameter, as \code{AIC} does.

  \code{vcov} gives the covariance, with \code{NA} for reference levels and for what is not estimable.
}
\seealso{\code{\link{fenchel}}}
\examples{
fit <- fenchel(warpbreaks[-1], warpbreaks$breaks, loss = "poisson", penalty = "none")
summary(fit, cov = "robust")
vcov(fit, only = "tension")
}
