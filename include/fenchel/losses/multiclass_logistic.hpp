// logsumexp(z) - z[y]. Its conjugate is the entropy of q = u + one-hot(y), on the simplex. The true
// class's entry of u is always minus the sum of the others, which does not cancel when q is sure.
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/losses/divergence.hpp"
#include "fenchel/losses/loss.hpp"

namespace fenchel {

class MulticlassLogistic final : public Loss {
 public:
  MulticlassLogistic()
      : Loss({.target = Target::classes,
              .curvature_bound = 0.5,
              .has_asymptote = true,
              .couples_outputs = true}) {}

  void evaluate(ConstView y, ConstView z, View excess, View slope) const override {
    with_width(z.cols(), [&]<int K>() {
      for (Index i = 0; i < z.rows(); ++i)
        row_of<K>(slope, i) = row_of<K>(z, i) - row_of<K>(z, i).maxCoeff();
      flat(excess) = flat(slope).max(-700.0).exp();
      for (Index i = 0; i < z.rows(); ++i) {
        const Index truth = class_of(&y.coeffRef(i, 0));
        const double lead = -slope(i, truth);
        const double own = std::exchange(excess(i, truth), 0);
        const double others = row_of<K>(excess, i).sum();
        row_of<K>(slope, i) = row_of<K>(excess, i) * (1 / (own + others));
        slope(i, truth) = -others / (own + others);
        row_of<K>(excess, i).setZero();
        excess(i, 0) = lead == 0 ? std::log1p(others) : lead + std::log(own + others);
      }
    });
  }

  double constant_for(double mean) const override { return log_frequency((1 + mean) / 2); }

  void fenchel_young(ConstView y, ConstView z, ConstView u, View terms) const override {
    Matrix slope(z.rows(), z.cols());
    evaluate(y, z, terms, view(slope));
    for (Index i = 0; i < z.rows(); ++i) {
      const Index truth = class_of(&y.coeffRef(i, 0));
      const double loss = terms(i, 0);
      for (Index c = 0; c < z.cols(); ++c) {
        const double one_hot = c == truth ? 1 : 0;
        const double model = c == truth ? std::exp(-loss) : slope(i, c);
        const double dual = std::max(u(i, c) + one_hot, 0.0);
        const double excess = model < 0.5 ? dual - model : u(i, c) - slope(i, c);
        terms(i, c) = divergence(dual, model, excess, [&] { return z(i, c) - z(i, truth) - loss; });
      }
    }
  }

  void clip(ConstView y, View u) const override {
    with_width(u.cols(), [&]<int K>() {
      for (Index i = 0; i < u.rows(); ++i) {
        const Index truth = class_of(&y.coeffRef(i, 0));
        auto row = row_of<K>(u, i);
        row[truth] = 0;
        row = row.max(0.0);
        const double others = row.sum();
        if (others > 1) row /= others;
        row[truth] = -std::min(others, 1.0);
      }
    });
  }

  void apply_curvature(ConstView y, ConstView u, View change) const override {
    with_width(u.cols(), [&]<int K>() {
      for (Index i = 0; i < u.rows(); ++i) {
        const Index truth = class_of(&y.coeffRef(i, 0));
        auto row = row_of<K>(change, i);
        row -= double{row[truth]};
        row = row_of<K>(u, i) * (row - (row_of<K>(u, i) * row).sum());
        row[truth] = 0;
        row[truth] = -row.sum();
      }
    });
  }

  void curvature(ConstView /*y*/, ConstView u, View h) const override {
    flat(h) = (flat(u).abs() * (1 - flat(u).abs())).max(0.0);
  }
  void model_curvature(ConstView y, ConstView /*z*/, ConstView u, View h) const override {
    curvature(y, u, h);
    flat(h) = flat(h).max(1e-3 * flat(u).square());
  }

  void slope(const double* y, const double* z, Index k, double* u) const override {
    const Eigen::Map<const Eigen::ArrayXd> scores(z, k);
    Eigen::Map<Eigen::ArrayXd> result(u, k);
    const Index truth = class_of(y);
    result = (scores - scores.maxCoeff()).max(-700.0).exp();
    const double own = std::exchange(result[truth], 0);
    result[truth] = -result.sum();
    result *= 1 / (own - result[truth]);
  }

  // Between two points of the simplex the entropy's curvature in class c is at least 1 / max(q_c).
  double ascend(const double* y, const double* z, const double* u, Index k, double q,
                double* step) const override {
    slope(y, z, k, step);
    double gain = 0;
    double length = 0;
    for (Index c = 0; c < k; ++c) {
      const double largest = std::max(step[c], u[c]) + (y[c] + 1) / 2;
      step[c] -= u[c];
      gain += step[c] * step[c] / std::max(largest, 1e-100);
      length += step[c] * step[c];
    }
    const double share = gain > 0 ? gain / (gain + q * length) : 0;
    for (Index c = 0; c < k; ++c) step[c] *= share;
    return gain / 2;
  }

  // With x = log(q p) for the probabilities p, the conditions are x + exp(x) = t - shift in each
  // class and sum exp(x) = q, where t = z + q (u + one-hot(y)). Newton's method solves them.
  void proximal_slopes(ConstView y, ConstView z, ConstView u, ConstView q, View v) const override {
    constexpr int most_steps = 50;
    constexpr double settled = 1e-6;  // the next step would be about its square
    const Index k = z.cols();
    Eigen::ArrayXd t(k), x(k), mass(k), give(k), step(k);
    for (Index i = 0; i < z.rows(); ++i) {
      const double total = std::max(q(i, 0), 1e-100);
      const double most = std::log(total);
      t = z.row(i).array() + total * (u.row(i).array() + (y.row(i).array() + 1) / 2);
      // The first shift would give all the mass to the leading class.
      t += total + most - t.maxCoeff();
      x = t.min(t.max(1.0).log());
      for (int count = 0; count < most_steps; ++count) {
        mass = x.max(-700.0).exp();
        give = (1 + mass).inverse();
        step = (t - x - mass) * give;
        const double shift = ((mass * (1 + step)).sum() - total) / (mass * give).sum();
        t -= shift;
        step -= shift * give;
        x = (x + step).min(most);
        if (!(step.abs().maxCoeff() > settled)) break;
      }
      slope(&y.coeffRef(i, 0), x.data(), k, &v(i, 0));
    }
  }

 private:
  static Index class_of(const double* y) {
    Index c = 0;
    while (y[c] < 0) ++c;
    return c;
  }
};

}  // namespace fenchel
