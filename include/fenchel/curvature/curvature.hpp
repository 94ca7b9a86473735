// Chooses and builds the best preconditioner that a problem can afford.
#pragma once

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
        // A step through the kernel takes two more passes.
        by_kernel_(risk.n() < risk.p() && Kernel::passes(risk) + 10 < sampler.passes()) {}

  // The cost of the next call of `full`, in passes over X; infinite if it would not fit in memory.
  double passes() const {
    if (!by_kernel_) return sampler.passes();
    return is_kernel_current_ ? Kernel::factor_cost(risk_) / cost::pass(risk_.X.shape(), risk_.k())
                              : Kernel::passes(risk_);
  }
  // Whether to skip the attempt with a diagonal, which is all that uncorrelated columns need.
  bool pays_at_once(bool is_near_optimum) {
    if (passes() < (is_near_optimum ? 50 : 3)) return true;
    return passes() < 25 && (by_kernel_ || sampler.probe().correlation > 3);
  }
  bool is_exact() const { return by_kernel_ || sampler.is_exact(); }

  // The kernel depends on the ridge: the next one is built anew.
  void forget_ridge() { is_kernel_current_ = false; }

  std::unique_ptr<Preconditioner> diagonal(const Matrix& h) const {
    return std::make_unique<DiagonalPreconditioner>(risk_, h, ridge_);
  }

  std::unique_ptr<Preconditioner> full(const Matrix& h) {
    if (!by_kernel_) return std::make_unique<BlockPreconditioner>(risk_, sampler, h, ridge_);
    if (!std::exchange(is_kernel_current_, true)) kernel_.emplace(risk_, h, ridge_);
    return std::make_unique<KernelPreconditioner>(risk_, *kernel_, h);
  }

  HessianSampler sampler;

 private:
  const Risk& risk_;
  const PerItem& ridge_;
  bool by_kernel_;
  std::optional<Kernel> kernel_;
  bool is_kernel_current_ = false;
};

}  // namespace fenchel
