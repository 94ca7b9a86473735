// Weighted means and variances of the columns of X, and its row norms in the metric that they give.
#pragma once

#include "fenchel/matrix/local/lines.hpp"

namespace fenchel {

namespace detail {

// For each column, the sums over its stored entries of s d, s d^2 and s, with d = x - shift.
inline Eigen::ArrayX3d shifted_sums(const Context& context, const Lines& X, const PerItem& weights,
                                    const Vector& shift) {
  const Shape& shape = X.shape();
  const Index workers = X.workers(context, 1, shape.by_rows() ? 3 * shape.cols : 0);
  PerWorker<Eigen::ArrayX3d> partial(shape.by_rows() ? workers : 1,
                                     [&] { return zeros<Eigen::ArrayX3d>(shape.cols, 3); });
  const bool shifted = !shift.isZero(0);
  X.for_lines(context, workers, [&](Index i, const Line& x, Index worker) {
    auto& sums = partial[shape.by_rows() ? worker : 0];
    double* __restrict first = &sums(0, 0);
    double* __restrict second = &sums(0, 1);
    double* __restrict covered = &sums(0, 2);
    if (shape.by_rows()) {
      const double s = weights[i];
      const auto add = [&](Index j, double d) {
        first[j] += s * d;
        second[j] += s * d * d;
      };
      shifted ? x.for_each([&](Index j, double value) { add(j, value - shift[j]); })
              : x.for_each(add);
      if (shifted && shape.sparse) x.for_each([&](Index j, double) { covered[j] += s; });
    } else if (weights.is_uniform()) {
      first[i] = weights[0] * (x.stored() - shift[i]).sum();
      second[i] = weights[0] * (x.stored() - shift[i]).square().sum();
      covered[i] = weights[0] * double(x.size);
    } else {
      x.for_each([&](Index row, double value) {
        const double d = value - shift[i];
        first[i] += weights[row] * d;
        second[i] += weights[row] * d * d;
        covered[i] += weights[row];
      });
    }
  });
  return partial.total();
}

}  // namespace detail

// The weights sum to 1. Sums are taken about a value near the mean, so that a large mean does not
// drown the variance: a row of dense X, or for sparse X the mean from a first pass, if one asks it.
inline Moments column_moments(const Context& context, const Lines& X, const PerItem& weights) {
  Vector shift = Vector::Zero(X.cols());
  if (!X.shape().sparse) {
    Index heaviest = 0;
    for (Index i = 0; i < X.rows() && !weights.is_uniform(); ++i) {
      if (weights[i] > weights[heaviest]) heaviest = i;
    }
    LineBuffer buffer;
    shift = X.row(heaviest, buffer).stored();
  }
  const auto about_shift = [&] {
    const Eigen::ArrayX3d sums = detail::shifted_sums(context, X, weights, shift);
    Moments moments{sums.col(0), sums.col(1)};
    for (Index j = 0; j < X.cols(); ++j) {
      const double absent = 1 - sums(j, 2);  // the weight of the zeros that are not stored
      if (X.shape().sparse && absent > 1e-10) {
        moments.mean[j] -= absent * shift[j];
        moments.variance[j] += absent * shift[j] * shift[j];
      }
      const double variance = moments.variance[j] - moments.mean[j] * moments.mean[j];
      moments.variance[j] = variance <= 1e-12 * moments.variance[j] ? 0 : variance;
      moments.mean[j] += shift[j];
    }
    return moments;
  };
  Moments moments = about_shift();
  if (X.shape().sparse && (moments.variance.array() < 1e-4 * moments.mean.array().square()).any()) {
    shift = moments.mean;
    moments = about_shift();
  }
  return moments;
}

// For each row, the sum over j of metric[j] (x[j] - centre[j])^2.
inline Vector row_norms(const Context& context, const Lines& X, const Vector& metric,
                        const Vector& centre) {
  const Shape& shape = X.shape();
  const Index workers = X.workers(context, 1, shape.by_rows() ? 0 : shape.rows);
  PerWorker<Vector> partial(shape.by_rows() ? 1 : workers,
                            [&] { return zeros<Vector>(shape.rows, 1); });
  const bool centred = !centre.isZero(0);
  X.for_lines(context, workers, [&](Index i, const Line& x, Index worker) {
    Vector& norms = partial[shape.by_rows() ? 0 : worker];
    if (!shape.sparse && shape.by_rows()) {
      norms[i] = (metric.array() * (x.stored() - centre.array()).square()).sum();
    } else if (!shape.sparse) {
      norms.array() += metric[i] * (x.stored() - centre[i]).square();
    } else if (shape.by_rows()) {
      double sum = 0;
      x.for_each(
          [&](Index j, double v) { sum += metric[j] * v * (centred ? v - 2 * centre[j] : v); });
      norms[i] = sum;
    } else {
      x.for_each([&](Index row, double v) { norms[row] += metric[i] * v * (v - 2 * centre[i]); });
    }
  });
  if (!shape.sparse) return partial.total();
  return (partial.total().array() + (metric.array() * centre.array().square()).sum()).max(0.0);
}

}  // namespace fenchel
