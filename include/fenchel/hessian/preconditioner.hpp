// Approximate inverses of the Hessian of the risk plus a ridge: by its diagonal, and by its blocks.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "fenchel/hessian/exact_hessian.hpp"
#include "fenchel/hessian/sampler.hpp"
#include "fenchel/risk/intercept.hpp"

namespace fenchel::detail {

class Preconditioner : public Interface {
 public:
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
      : ridge_(ridge), curvature_(mean_curvature(risk, h)) {
    if (risk.p() > 0) {
      centre_ = risk.centre();
      spreads_ = risk.spreads();
    }
    const double samples_per_feature = double(risk.n()) / double(risk.p() + 1);
    curvature_ *= std::clamp(0.1 * samples_per_feature, 0.01, 1.0);
    // With no kernel to be had, only steps in the ridge's own metric stay in the span of the rows,
    // where the optimum is. A weak ridge would never pull them back.
    if (!risk.X.lines() && samples_per_feature < 1 && ridge.is_uniform()) {
      const double typical = risk.moments().variance.mean();
      if (ridge[0] < 1e-4 * typical * curvature_.mean()) spreads_.setConstant(typical);
    }
  }

  void apply(Model& gradient) const override {
    gradient.centre_gradient(centre_);
    const Index k = gradient.outputs();
    const auto divide = [&](auto ridge) {
      double* __restrict g = gradient.coef().data();
      const double* __restrict spreads = spreads_.data();
      const double* __restrict curvature = curvature_.data();
      const Index p = spreads_.size();
      if (k == 1) {
        for (Index j = 0; j < p; ++j) g[j] *= inverse_or_zero(spreads[j] * *curvature + ridge(j));
        return;
      }
      for (Index j = 0; j < p; ++j) {
        for (Index c = 0; c < k; ++c)
          g[j * k + c] *= inverse_or_zero(spreads[j] * curvature[c] + ridge(j));
      }
    };
    ridge_.is_uniform() ? divide([common = ridge_[0]](Index) { return common; })
                        : divide([each = ridge_.data()](Index j) { return each[j]; });
    gradient.intercept().array() *= curvature_.unaryExpr(&inverse_or_zero).array();
    gradient.uncentre(centre_);
  }

 private:
  const PerItem& ridge_;
  RowVector curvature_;
  Vector centre_;
  Vector spreads_;
};

inline Index distinct_hessians(const Risk& risk) {
  return risk.loss.traits.quadratic ? 1 : risk.k();
}

// A factor for each output, or one for all.
template <class Block>
class ByOutput : public Preconditioner {
 public:
  void apply(Model& gradient) const final { for_each(gradient, &Block::solve); }
  bool is_singular() const final { return std::ranges::any_of(blocks_, &Block::is_singular); }

 protected:
  // Has each block act on the columns of `model` that it serves.
  void for_each(Model& model, void (Block::*act)(View) const) const {
    if (blocks_.size() == 1) return (blocks_[0].*act)(model.rows());
    for (Index c = 0; c < model.outputs(); ++c) {
      Matrix column = model.rows().col(c);
      (blocks_[c].*act)(view(column));
      model.rows().col(c) = column;
    }
  }

  std::vector<Block> blocks_;
};

class BlockPreconditioner : public ByOutput<SchurFactor> {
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
};

class ExactPreconditioner : public ByOutput<ExactHessian> {
 public:
  ExactPreconditioner(const Risk& risk, Range levels, const Matrix& h, const PerItem& ridge) {
    blocks_.reserve(distinct_hessians(risk));
    for (Index c = 0; c < distinct_hessians(risk); ++c)
      blocks_.emplace_back(risk, levels, row_weights(risk, h, c, distinct_hessians(risk)), ridge);
  }

  void keep_unseen_part(Model& model) const override {
    Model seen = model;
    for_each(seen, &ExactHessian::shorten_under_ridge);
    model.all() -= seen.all();
  }
};

}  // namespace fenchel::detail
