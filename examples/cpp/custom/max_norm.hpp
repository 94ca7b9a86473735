// A penalty of one's own: lambd times the largest coefficient in absolute value, for lambd > 0.
#pragma once

#include <algorithm>
#include <cmath>
#include <fenchel/penalties/norm_penalty.hpp>

class MaxNorm final : public fenchel::NormPenalty {
 public:
  explicit MaxNorm(double lambd) : NormPenalty(fenchel::Terms{}), lambd_(lambd) {}

  double norm(fenchel::ConstView w) const override { return lambd_ * w.cwiseAbs().maxCoeff(); }
  // The dual norm.
  double gauge(fenchel::ConstView v, bool /*ignore_ridge*/) const override {
    return v.cwiseAbs().sum() / lambd_;
  }

  // Each coefficient's own minimiser, capped where the pull of those above the cap is lambd.
  void argmin(fenchel::View linear, const fenchel::PerItem& curvature) const override {
    const auto weight = [&](fenchel::Index e) { return curvature[e / linear.cols()]; };
    const auto size = [&](fenchel::Index e) { return std::abs(linear(e)) / weight(e); };
    const double cap = fenchel::l1_threshold(linear.size(), size, weight, lambd_);
    for (fenchel::Index e = 0; e < linear.size(); ++e) {
      linear(e) = std::clamp(linear(e) / weight(e), -cap, cap);
    }
  }

  bool has_blocks() const override { return false; }
  bool has_sparse_minimisers() const override { return false; }
  fenchel::FreeDirections free_directions(fenchel::Index /*features*/) const override { return {}; }

 private:
  double lambd_;
};
