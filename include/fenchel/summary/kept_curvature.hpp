// Proves that between a model and the optimum the Hessian keeps a share of its size at the model.
// With a gap g, any c . w is then within sqrt(2 g c' H^-1 c / share) of the optimum's.
// docs/summaries.md has the argument.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fenchel/summary/inverse_hessian.hpp"

namespace fenchel::detail {

class KeptCurvature {
 public:
  // `curvature` is what `inverse` was made from.
  KeptCurvature(const Risk& risk, const Matrix& scores, const Matrix& curvature,
                const InverseHessian& inverse)
      : risk_(risk), scores_(scores), curvature_(curvature), inverse_(inverse) {}

  // 0 if nothing can be proved.
  double share(double gap) const {
    if (!inverse_.is_exact || !(gap < infinity)) return 0;
    if (risk_.loss.traits.quadratic) return 1;
    constexpr double harmless_move = 0.01;  // of a score: it costs a bound under one percent
    const double enough = harmless_move * harmless_move / (2 * gap);
    const double first = share_given(gap, largest_leverage(enough));
    // A row that changes piece costs its leverage, which then has to be known more closely.
    const bool may_gain = first < 0.9 && enough > 1 && !risk_.loss.traits.has_asymptote;
    return may_gain ? std::max(first, share_given(gap, largest_leverage(0))) : first;
  }

 private:
  bool is_coupled() const { return has_coupled_hessian(risk_); }

  // Looks for a distance that no score can be from the optimum's, given the share kept within it.
  double share_given(double gap, double leverage) const {
    constexpr double farthest = 2;  // beyond it the logistic loss loses curvature too fast
    constexpr int most_attempts = 12;
    double share = 1;
    for (int attempt = 0; attempt < most_attempts && share > 0; ++attempt) {
      const double distance = 1.05 * std::sqrt(2 * gap * leverage / share);
      if (!(distance < farthest)) break;
      share = is_coupled() ? std::exp(-distance) : share_within(distance, leverage);
      if (share * distance * distance >= 2 * gap * leverage) return share;
    }
    return 0;
  }

  // Each loss's curvature has one peak, or is log-convex, or vanishes only where the slope does. So
  // a few points bound it on an interval.
  double share_within(double distance, double leverage) const {
    const Derivatives below = derivatives_at(risk_, scores_.array() - distance);
    const Derivatives above = derivatives_at(risk_, scores_.array() + distance);
    const Matrix at_floor = risk_.by_sample([&](Range rows, ConstView y, View h) {
      risk_.loss.curvature(y, read(zeros(rows.size(), risk_.k())), h);
    });
    constexpr double least_kept = 0.125;  // a row that keeps less is written off
    double kept = 1;
    double lost = 0;
    for (Index e = 0; e < curvature_.size(); ++e) {
      const double h = curvature_(e);
      const double weight = risk_.samples.weights()[e / risk_.k()] * h;
      if (!(weight > 0)) continue;
      const auto [less, more] = std::minmax({below.curvature(e), above.curvature(e)});
      double ratio = std::min(less / h, h / more);
      if (below.slopes(e) <= 0 && above.slopes(e) >= 0) ratio = std::min(ratio, at_floor(e) / h);
      if (ratio >= least_kept) {
        kept = std::min(kept, ratio);
      } else {
        lost += weight;
      }
    }
    return kept * (1 - lost * leverage);
  }

  // A bound on x' H^-1 x over the rows that have curvature. Since H has the term s h x x', that is
  // at most 1 / (s h). Rows for which this is not `enough` are solved for, while the work lasts.
  double largest_leverage(double enough) const {
    Vector bounds = Vector::Zero(risk_.n());
    Indices doubtful;
    for (Index i = 0; i < risk_.n(); ++i) {
      const double weight = risk_.samples.weights()[i];
      for (const double h : curvature_.row(i)) {
        if (weight > 0 && (h > 0 || is_coupled()))
          bounds[i] = std::max(bounds[i], 1 / (weight * h));
      }
      if (bounds[i] > 0 && risk_.loss.traits.couples_rows())
        bounds[i] = infinity;  // H has no such term
      if (bounds[i] > enough && risk_.X.lines()) doubtful.push_back(std::int32_t(i));
    }
    constexpr double patience = 5e8;  // of work, beyond that of a few Hessians
    const InverseCosts costs(risk_);
    const auto affordable = Index((patience + 4 * costs.work) / (costs.solve * double(risk_.k())));
    if (affordable < std::ssize(doubtful)) {
      std::ranges::nth_element(doubtful, doubtful.begin() + affordable,
                               [&](Index a, Index b) { return bounds[a] > bounds[b]; });
      doubtful.resize(affordable);
      std::ranges::sort(doubtful);
    }
    if (!doubtful.empty()) solve_for({doubtful, std::vector<double>(doubtful.size(), 1)}, bounds);
    // A coupled loss feels the range of its scores' moves, which is up to twice the largest.
    return (is_coupled() ? 4 : 1) * bounds.maxCoeff();
  }

  void solve_for(const WeightedLines& rows, Vector& bounds) const {
    const Index k = risk_.k();
    const Index p = risk_.p();
    constexpr Index at_once = 64;  // enough for BLAS to run at full speed
    read_lines(risk_.context, *risk_.X.lines(), Order::rows, rows, [&](const LineReader& read) {
      risk_.context.for_blocks(read.part(), 1 + at_once / k, 1, [&](Range some, Index) {
        risk_.context.poll();
        LineBuffer buffer;
        Matrix x = Matrix::Zero((p + 1) * k, some.size() * k);
        for (Index t = 0; t < x.cols(); ++t) {
          read(some.begin + t / k, buffer).for_each([&](Index j, double value) {
            x(j * k + t % k, t) = value;
          });
          x(p * k + t % k, t) = risk_.has_intercept;
        }
        Matrix solved = x;
        inverse_.solve(solved);
        flat(solved) *= flat(x);
        const RowVector leverages = column_sums(fenchel::read(solved));
        for (Index r = 0; r < some.size(); ++r)
          bounds[rows.lines[some.begin + r]] = leverages.segment(r * k, k).maxCoeff();
      });
    });
  }

  const Risk& risk_;
  const Matrix& scores_;
  const Matrix& curvature_;
  const InverseHessian& inverse_;
};

}  // namespace fenchel::detail
