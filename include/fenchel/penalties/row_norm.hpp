// A weighted sum of the 2-norms or the max-norms of the rows of W: features shared by all outputs.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "fenchel/penalties/norm_penalty.hpp"

namespace fenchel {

class RowNorm final : public NormPenalty {
 public:
  RowNorm(Terms terms, PerItem weights, bool by_maximum)
      : NormPenalty(std::move(terms)), weights_(std::move(weights)), by_maximum_(by_maximum) {}

  bool acts_by_output() const override { return false; }

  double norm(ConstView w) const override {
    double total = 0;
    for (Index j = 0; j < w.rows(); ++j) {
      total += weights_[j] * (by_maximum_ ? w.row(j).cwiseAbs().maxCoeff() : w.row(j).norm());
    }
    return total;
  }

  void argmin(View linear, const PerItem& curvature) const override {
    for (Index j = 0; j < linear.rows(); ++j) {
      const double own = curvature[j];
      argmin_block(j, {&linear(j, 0), 1, linear.cols()}, &own);
    }
  }

  void argmin_block(Index j, View linear, const double* curvature) const override {
    const Term term = terms[j];
    auto a = flat(linear);
    for (double& entry : a) entry = surplus(term, entry);
    const double size = dual_norm(a);
    const double total_curvature = *curvature + term.l2;
    if (size <= weights_[j] || total_curvature == 0) {
      a.setZero();
    } else if (!by_maximum_) {
      a *= (1 - weights_[j] / size) / total_curvature;
    } else {
      const double cap = l1_threshold(
          a.size(), [&](Index c) { return std::abs(a[c]); }, [](Index) { return 1.0; },
          weights_[j]);
      a = a.min(cap).max(-cap) / total_curvature;
    }
  }

  std::unique_ptr<Penalty> subset(const Indices& features, double factor) const override {
    return std::make_unique<RowNorm>(terms.subset(features, factor),
                                     weights_.subset(features).times(factor), by_maximum_);
  }

  std::optional<Structure> structure(Index features, Index outputs) const override {
    Structure rows{by_maximum_ ? Structure::Kind::maximum : Structure::Kind::euclidean};
    for (Index j = 0; j < features; ++j) {
      if (weights_[j] == 0) continue;
      for (Index c = 0; c < outputs; ++c) rows.add(j * outputs + c);
      rows.end_run(weights_[j]);
    }
    return rows;
  }

  FreeDirections free_directions(Index features) const override {
    if (weights_.min() > 0) return {};
    FreeDirections free = Penalty::free_directions(features);
    std::erase_if(free.features, [&](Index j) { return weights_[j] > 0; });
    return free;
  }

  double gauge(ConstView v, bool ignore_ridge) const override {
    double largest = 0;
    Eigen::ArrayXd left(v.cols());
    for (Index j = 0; j < v.rows(); ++j) {
      const Term term = terms[j];
      if (weights_[j] == 0 || (term.l2 > 0 && !ignore_ridge)) continue;
      const auto left_at = [&](double gauge) {
        for (Index c = 0; c < v.cols(); ++c) left[c] = surplus(term, v(j, c), gauge);
        return dual_norm(left);
      };
      largest = block_gauge(largest, weights_[j], term.l1 > 0, left_at);
    }
    return largest;
  }

 private:
  template <class Array>
  double dual_norm(const Array& a) const {
    return by_maximum_ ? a.abs().sum() : std::sqrt(a.square().sum());
  }

  PerItem weights_;  // zero only where the terms are zero too
  bool by_maximum_;
};

}  // namespace fenchel
