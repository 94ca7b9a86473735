// Chooses and builds the best preconditioner that a problem can afford.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>

#include "fenchel/curvature/kernel_preconditioner.hpp"

namespace fenchel {

class Curvature {
 public:
  Curvature(const Risk& risk, const PerItem& ridge, std::uint64_t seed)
      : sampler(risk, seed),
        risk_(risk),
        ridge_(ridge),
        levels_(SchurFactor::levels_of(risk)),
        by_levels_(levels_.size() > 0 && by_features_passes() < sampler.passes()),
        by_kernel_(prefers_kernel(risk.X.shape().spare_bytes(),
                                  by_levels_ ? by_features_passes() : sampler.passes())) {}

  // The cost of the next call of `full`, in passes over X; infinite if it would not fit in memory.
  double passes() const {
    if (!by_kernel_) return by_levels_ ? by_features_passes() : sampler.passes();
    return is_kernel_current_ ? Kernel::factor_cost(risk_) / cost::pass(risk_.X.shape(), risk_.k())
                              : Kernel::passes(risk_, infinity);
  }
  // The same for `exact`.
  double exact_passes() const {
    return exact_by_kernel() ? Kernel::passes(risk_, infinity) : by_features_passes();
  }
  bool exact_by_kernel() const {
    return prefers_kernel(risk_.X.shape().factor_bytes(), by_features_passes());
  }
  // Whether to skip the attempt with a diagonal, which is all that uncorrelated columns need.
  bool pays_at_once(bool is_near_optimum) {
    if (passes() < (is_near_optimum ? 50 : 3)) return true;
    return passes() < 25 && (by_kernel_ || by_levels_ || sampler.probe().correlation > 3);
  }
  bool is_exact() const { return by_kernel_ || by_levels_ || sampler.is_exact(); }

  // The kernel depends on the ridge: the next one is built anew.
  void forget_ridge() { is_kernel_current_ = false; }

  std::unique_ptr<Preconditioner> diagonal(const Matrix& h) const {
    return std::make_unique<DiagonalPreconditioner>(risk_, h, ridge_);
  }

  std::unique_ptr<Preconditioner> full(const Matrix& h) {
    if (by_kernel_) return through_kernel(h);
    if (by_levels_) return std::make_unique<BlockPreconditioner>(risk_, levels_, h, ridge_);
    return std::make_unique<BlockPreconditioner>(risk_, sampler, h, ridge_);
  }

  // From all rows, and right however nearly the columns depend on each other.
  std::unique_ptr<Preconditioner> exact(const Matrix& h) {
    if (exact_by_kernel()) return through_kernel(h);
    return std::make_unique<ExactPreconditioner>(risk_, levels_, h, ridge_);
  }

  HessianSampler sampler;

 private:
  double by_features_passes() const {
    return ExactHessian::cost_of(risk_, levels_, distinct_hessians(risk_)) /
           cost::pass(risk_.X.shape(), risk_.k());
  }
  // A step through the kernel takes two more passes.
  bool prefers_kernel(double room, double other_passes) const {
    return risk_.n() < risk_.p() && Kernel::passes(risk_, room) + 10 < other_passes;
  }

  std::unique_ptr<Preconditioner> through_kernel(const Matrix& h) {
    if (!std::exchange(is_kernel_current_, true)) kernel_.emplace(risk_, h, ridge_);
    return std::make_unique<KernelPreconditioner>(risk_, *kernel_, h, distinct_hessians(risk_));
  }

  const Risk& risk_;
  const PerItem& ridge_;
  Range levels_;
  bool by_levels_;
  bool by_kernel_;
  std::optional<Kernel> kernel_;
  bool is_kernel_current_ = false;
};

}  // namespace fenchel
