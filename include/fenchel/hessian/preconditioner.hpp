// Approximate inverses of the Hessian of the risk plus a ridge: by its diagonal, and by its blocks.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "fenchel/hessian/exact_hessian.hpp"
#include "fenchel/hessian/sampler.hpp"
#include "fenchel/risk/intercept.hpp"

namespace fenchel::detail {

class Preconditioner {
 public:
  Preconditioner() = default;
  Preconditioner(const Preconditioner&) = delete;
  Preconditioner& operator=(const Preconditioner&) = delete;
  virtual ~Preconditioner() = default;

  // Turns a gradient into minus a step.
  virtual void apply(Model& gradient) const = 0;
  // Whether there are directions whose curvature is too small for it to know.
  virtual bool is_singular() const { return false; }
  // Replaces a model by its part that no score depends on, if `apply` would leave that part alone.
  // Under a ridge the optimum has no such part.
  virtual void keep_unseen_part(Model& model) const { model.all().setZero(); }
};

inline RowVector mean_curvature(const Risk& risk, const Matrix& h) {
  return weighted_means(risk, [&](Range rows, ConstView, View block) { block = rows_of(h, rows); });
}

// Scales each centred column by its variance.
class DiagonalPreconditioner : public Preconditioner {
 public:
  // `share` is how much of the data's curvature is set against the ridge. With more features than
  // samples most directions have the ridge's curvature alone, and the full diagonal would hide
  // that.
  DiagonalPreconditioner(const Risk& risk, const Matrix& h, const PerItem& ridge)
      : risk_(risk), ridge_(ridge), curvature_(mean_curvature(risk, h)) {
    const double samples_per_feature = double(risk.n()) / double(risk.p() + 1);
    curvature_ *= std::clamp(0.1 * samples_per_feature, 0.01, 1.0);
    // With no kernel to be had, only steps in the ridge's own metric stay in the span of the rows,
    // where the optimum is. A weak ridge would never pull them back.
    if (!risk.X.lines() && samples_per_feature < 1 && ridge.is_uniform()) {
      const double typical = risk.moments().variance.mean();
      if (ridge[0] < 1e-4 * typical * curvature_.mean()) common_spread_ = typical;
    }
  }

  void apply(Model& gradient) const override {
    const Index k = risk_.k();
    const bool centred = risk_.has_intercept;
    View g = gradient.coef();
    const RowVector slope = gradient.intercept();
    RowVector carried = RowVector::Zero(k);
    for (Index j = 0; j < risk_.p(); ++j) {
      const Moments& moments = risk_.moments();
      const double mean = centred ? moments.mean[j] : 0;
      const double spread = common_spread_ > 0 ? common_spread_ : moments.spread(j, centred);
      for (Index c = 0; c < k; ++c) {
        g(j, c) = (g(j, c) - mean * slope[c]) * inverse_or_zero(spread * curvature_[c] + ridge_[j]);
        carried[c] += mean * g(j, c);
      }
    }
    gradient.intercept() = slope.cwiseProduct(curvature_.unaryExpr(&inverse_or_zero)) - carried;
  }

 private:
  const Risk& risk_;
  const PerItem& ridge_;
  RowVector curvature_;
  double common_spread_ = 0;
};

// Calls job(block, the columns of `model` that it serves), for one block or one for each output.
template <class Block, class Job>
void for_each_block(const std::vector<Block>& blocks, Model& model, Job job) {
  if (blocks.size() == 1) return job(blocks[0], model.rows());
  for (Index c = 0; c < model.outputs(); ++c) {
    Matrix column = model.rows().col(c);
    job(blocks[c], view(column));
    model.rows().col(c) = column;
  }
}

inline Index distinct_hessians(const Risk& risk) {
  return risk.loss.traits.quadratic ? 1 : risk.k();
}

// A Cholesky factor for each output, or one for all.
class BlockPreconditioner : public Preconditioner {
 public:
  BlockPreconditioner(const Risk& risk, HessianSampler& sampler, const Matrix& h,
                      const PerItem& ridge) {
    while (std::ssize(blocks_) < sampler.blocks()) {
      SchurFactor block(sampler.block(h, std::ssize(blocks_)), ridge);
      block.factor(risk.context, sampler.in_floats() ? 1e-6 : 1e-14 * double(risk.p()));
      risk.context.count_work(cost::cholesky(risk.p()));
      if (sampler.in_floats() && block.least_pivot() < 2e-5) {
        sampler.use_doubles();
      } else {
        blocks_.push_back(std::move(block));
      }
    }
  }

  // From all rows, with these levels of a one-hot factor eliminated.
  BlockPreconditioner(const Risk& risk, Range levels, const Matrix& h, const PerItem& ridge,
                      double jitter) {
    for (Index c = 0; c < distinct_hessians(risk); ++c) {
      const Vector weights = row_weights(risk, h, c, distinct_hessians(risk));
      blocks_.emplace_back(risk, levels, lines_above(weights, 0), ridge)
          .factor(risk.context, jitter);
    }
  }

  void apply(Model& gradient) const override {
    for_each_block(blocks_, gradient, [](const SchurFactor& block, View g) { block.solve(g); });
  }
  bool is_singular() const override {
    return std::ranges::any_of(blocks_, [](const SchurFactor& block) {
      return block.least_pivot() < least_trusted_pivot;
    });
  }

 private:
  std::vector<SchurFactor> blocks_;
};

// An `ExactHessian` for each output, or one for all.
class ExactPreconditioner : public Preconditioner {
 public:
  ExactPreconditioner(const Risk& risk, Range levels, const Matrix& h, const PerItem& ridge) {
    blocks_.reserve(distinct_hessians(risk));
    for (Index c = 0; c < distinct_hessians(risk); ++c)
      blocks_.emplace_back(risk, levels, row_weights(risk, h, c, distinct_hessians(risk)), ridge);
  }

  void apply(Model& gradient) const override {
    for_each_block(blocks_, gradient, [](const ExactHessian& block, View g) { block.solve(g); });
  }
  bool is_singular() const override {
    return !std::ranges::all_of(blocks_, &ExactHessian::is_resolved);
  }
  void keep_unseen_part(Model& model) const override {
    Model seen = model;
    for_each_block(blocks_, seen,
                   [](const ExactHessian& block, View w) { block.shorten_under_ridge(w); });
    model.all() -= seen.all();
  }

 private:
  std::vector<ExactHessian> blocks_;
};

}  // namespace fenchel::detail
