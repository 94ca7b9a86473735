// Reads the rate of convergence off the objective: how far to over-relax, and how much is left.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "fenchel/core/types.hpp"

namespace fenchel::low_rank {

// Near a minimum, alternation is the Gauss-Seidel method on two blocks, for which Young's formula
// gives the best over-relaxation (Oseledets, Rakhuba and Uschmajew 2023).
class RelaxationEstimate {
 public:
  double relaxation() const { return relaxation_; }

  void record(double decrease) {
    decreases_.push_back(std::max(decrease, 0.0));
    if (++age_ < 2) return;
    age_ = 0;
    const double rate = std::sqrt(std::min(ratio(1), 0.98));  // of the error, not of its square
    const double excess = relaxation_ - 1;
    // At and beyond the best relaxation, the rate equals the excess.
    if (rate < std::pow(excess, 0.8)) {
      relaxation_ = 1 + 0.9 * excess;
      return;
    }
    const double jacobi = (rate + excess) * (rate + excess) / (rate * relaxation_ * relaxation_);
    const double best = 2 / (1 + std::sqrt(std::max(1 - jacobi, 0.0)));
    if (best > 1) relaxation_ = std::min({best, relaxation_ + 0.3, 1.95});
  }

  // The decrease that is still to come if the recent rate holds, and at least the last one.
  double remaining() const {
    if (decreases_.empty()) return infinity;
    if (decreases_.back() == 0) return 0;
    if (decreases_.size() < 3) return infinity;
    const double recent = std::max(ratio(1), ratio(std::min<Index>(std::ssize(decreases_) - 1, 6)));
    return decreases_.back() / (1 - std::min(recent, 0.98));
  }

 private:
  // Of one decrease to the one before, over the last `sweeps`.
  double ratio(Index sweeps) const {
    const double before = decreases_.end()[-1 - sweeps];
    return before > 0 ? std::pow(decreases_.back() / before, 1 / double(sweeps)) : 1;
  }

  std::vector<double> decreases_;
  double relaxation_ = 1;
  int age_ = 0;
};

}  // namespace fenchel::low_rank
