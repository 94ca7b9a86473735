// The memory of L-BFGS: recent steps and the changes of gradient along them (Nocedal 1980).
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <utility>
#include <vector>

#include "fenchel/risk/risk.hpp"

namespace fenchel::detail {

class LbfgsMemory {
 public:
  struct Pair {
    Model step;
    Model change;
    double curvature;  // step . change
  };

  // Up to `wanted` pairs, as memory allows.
  LbfgsMemory(const Risk& risk, Index wanted) {
    const double pair_bytes = 16 * double(risk.p() + 1) * double(risk.k());
    const double spare = risk.X.shape().spare_bytes() / 2 + 32 * double(risk.n() * risk.k());
    capacity_ = std::min(wanted, Index(2 + spare / pair_bytes));
  }

  void add(Model step, Model change) {
    const double curvature = step.dot(change);
    if (!(curvature > 0)) return;
    if (std::ssize(pairs_) == capacity_) pairs_.pop_front();
    pairs_.push_back({std::move(step), std::move(change), curvature});
  }
  void clear() { pairs_.clear(); }
  const std::deque<Pair>& pairs() const { return pairs_; }

  // Multiplies g by the inverse Hessian that the pairs make of the first guess `initial`.
  void apply(Model& g, const std::function<void(Model&)>& initial) const {
    std::vector<double> shares(pairs_.size());
    for (Index i = std::ssize(pairs_) - 1; i >= 0; --i) {
      shares[i] = pairs_[i].step.dot(g) / pairs_[i].curvature;
      g.all() -= shares[i] * pairs_[i].change.all();
    }
    initial(g);
    for (Index i = 0; i < std::ssize(pairs_); ++i) {
      g.all() += (shares[i] - pairs_[i].change.dot(g) / pairs_[i].curvature) * pairs_[i].step.all();
    }
  }

 private:
  Index capacity_;
  std::deque<Pair> pairs_;
};

}  // namespace fenchel::detail
