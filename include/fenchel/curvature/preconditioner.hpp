// Approximate inverses of the Hessian of the risk plus a ridge: by its diagonal, and by its blocks.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "fenchel/core/cholesky.hpp"
#include "fenchel/curvature/hessian_sampler.hpp"
#include "fenchel/risk/intercept.hpp"

namespace fenchel {

class Preconditioner {
 public:
  Preconditioner() = default;
  Preconditioner(const Preconditioner&) = delete;
  Preconditioner& operator=(const Preconditioner&) = delete;
  virtual ~Preconditioner() = default;

  // Turns a gradient into minus a step.
  virtual void apply(Model& gradient) const = 0;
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
      const double spread = moments.spread(j, centred);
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
};

// A Cholesky factor for each output, or one for all.
class BlockPreconditioner : public Preconditioner {
 public:
  BlockPreconditioner(const Risk& risk, HessianSampler& sampler, const Matrix& h,
                      const PerItem& ridge) {
    for (Index output = 0; output < sampler.blocks();) {
      Scatter scatter = sampler.block(h, output);
      for (Index j = 0; j < risk.p(); ++j) scatter.matrix(j, j) += ridge[j];
      const double jitter = sampler.in_floats() ? 1e-6 : 1e-14 * double(risk.p());
      Cholesky factor(risk.context, std::move(scatter.matrix), jitter);
      risk.context.count_work(cost::cholesky(risk.p()));
      if (sampler.in_floats() && factor.least_pivot() < 2e-5) {
        sampler.use_doubles();
        continue;
      }
      blocks_.push_back({std::move(factor), std::move(scatter.mean), scatter.total});
      ++output;
    }
  }

  void apply(Model& gradient) const override {
    if (blocks_.size() == 1) {
      blocks_[0].solve(gradient.rows());
      return;
    }
    for (Index c = 0; c < gradient.outputs(); ++c) {
      Matrix column = gradient.rows().col(c);
      blocks_[c].solve(view(column));
      gradient.rows().col(c) = column;
    }
  }

 private:
  struct Block {
    Cholesky factor;
    Vector mean;
    double total;

    void solve(View g) const {
      const Index p = mean.size();
      for (Index c = 0; c < g.cols(); ++c) g.col(c).head(p) -= mean * g(p, c);
      factor.solve({g.data(), p, g.cols()});
      for (Index c = 0; c < g.cols(); ++c) {
        g(p, c) = g(p, c) * inverse_or_zero(total) - mean.dot(g.col(c).head(p));
      }
    }
  };

  std::vector<Block> blocks_;
};

}  // namespace fenchel
