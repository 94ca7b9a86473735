// An X that is known by its products alone. Whatever else a fit wants of it is made from those.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "fenchel/core/random.hpp"
#include "fenchel/matrix/local/views.hpp"

namespace fenchel {

class Operator : public Design {
 public:
  Operator(Index rows, Index cols) : Design(guess_shape(rows, cols)) {}

  // Overwrites z with X w, in double precision. The arrays have a column for each output.
  virtual void apply(const Context& context, ConstView w, View z) const = 0;
  // Overwrites g with X' u.
  virtual void apply_transposed(const Context& context, ConstView u, View g) const = 0;

  // `gram` of the chosen columns, at two products for each.
  virtual Symmetric gram_of(const Context& context, const Indices& chosen,
                            const WeightedLines& some, const RowScaling& scaling) const {
    const Index p = std::ssize(chosen);
    Matrix weights = Matrix::Zero(rows(), 1);
    for (Index e = 0; e < some.size(); ++e) weights(some.lines[e]) += some.weights[e];
    weights /= scaling.total;
    Symmetric sums = Symmetric::Zero(p + 1, p + 1);
    sums(p, p) = flat(weights).sum();
    Matrix unit = Matrix::Zero(cols(), 1);
    Matrix column(rows(), 1);
    Matrix products(cols(), 1);
    for (Index j = 0; j < p; ++j) {
      context.poll();
      unit(chosen[j]) = 1;
      apply(context, read(unit), view(column));
      unit(chosen[j]) = 0;
      flat(column) = (flat(column) - scaling.mean[j]) * scaling.inverse[j] * flat(weights);
      apply_transposed(context, read(column), view(products));
      sums(p, j) = flat(column).sum();
      for (Index i = j; i < p; ++i)
        sums(i, j) = (products(chosen[i]) - scaling.mean[i] * sums(p, j)) * scaling.inverse[i];
    }
    return sums;
  }

  void run(const Context& context, const Pass& pass) const final {
    const Index k = pass.outputs;
    Matrix z = zeros(rows(), k);
    if (pass.coef) apply(context, {pass.coef, cols(), k}, view(z));
    for_row_blocks(context, rows(), k,
                   [&](Range part, Index worker) { pass.visit(part, rows_of(z, part), worker); });
    if (pass.adjoint) apply_transposed(context, read(z), {pass.adjoint, cols(), k});
  }

  Moments moments(const Context& context, const PerItem& weights) const final {
    if (!moments_ || weights.all(rows()) != weights_.all(rows()))
      moments_ = measure(context, weights_ = weights);
    return *moments_;
  }

  // They only guide a sample of rows, and here all rows cost no more than some.
  Vector row_norms(const Context&, const Vector&, const Vector&) const override {
    return Vector::Ones(rows());
  }

  Symmetric gram(const Context& context, const WeightedLines& some,
                 const RowScaling* scaling) const final {
    return gram_of(context, all_indices(cols()), some, *scaling);
  }

  std::unique_ptr<Design> select_columns(const Context&, const Indices& chosen, double spare_bytes,
                                         const PerItem& weights) const final;

  // A certificate is false if the two products are not of one matrix, so u . X w must be X' u . w.
  Vector validate(const Context& context) const override {
    Random random(1);
    const Matrix w = Matrix::NullaryExpr(cols(), 1, [&] { return random.uniform() - 0.5; });
    const Matrix u = Matrix::NullaryExpr(rows(), 1, [&] { return random.uniform() - 0.5; });
    Matrix z(rows(), 1);
    Matrix g(cols(), 1);
    apply(context, read(w), view(z));
    apply_transposed(context, read(u), view(g));
    require(z.allFinite() && g.allFinite(), "a product with X contains NaN or infinity");
    const double left = (flat(u) * flat(z)).sum();
    const double right = (flat(g) * flat(w)).sum();
    require(
        std::abs(left - right) <= 1e-12 * (u.norm() * z.norm() + g.norm() * w.norm()),
        "the two products of X are not each other's transposes: for random u and w, u . X w is ",
        left, " and X' u . w differs from it by ", right - left,
        ". Both have to be linear, and to compute in float64");
    return {};
  }

 protected:
  explicit Operator(const Shape& shape) : Design(shape) {}

  // The means are exact. A variance is the mean square of the centred column's products with
  // random numbers, which is an estimate, and is used only to plan steps and to size rounding. Mere
  // signs could cancel every time in a column of two entries.
  virtual Moments measure(const Context& context, const PerItem& weights) const {
    constexpr int probes = 16;
    Matrix u = weights.all(rows());
    const Eigen::ArrayXd roots = flat(u).sqrt();
    Matrix g(cols(), 1);
    apply_transposed(context, read(u), view(g));
    const Eigen::ArrayXd mean = flat(g);
    Eigen::ArrayXd variance = Eigen::ArrayXd::Zero(cols());
    Random random(0);
    for (int probe = 0; probe < probes; ++probe) {
      context.poll();
      for (Index i = 0; i < rows(); ++i)
        u(i) = roots[i] * std::sqrt(12.0) * (random.uniform() - 0.5);
      apply_transposed(context, read(u), view(g));
      variance += (flat(g) - mean * flat(u).sum()).square() / probes;
    }
    variance = (variance <= 1e-26 * mean.square()).select(0, variance);
    pool(variance, 2.0 / probes);
    return {mean, variance};
  }

 private:
  // A product is taken to cost as much as a dense matrix, or a fast transform if that is less.
  static Shape guess_shape(Index rows, Index cols) {
    return {.rows = rows,
            .cols = cols,
            .entries = std::min(rows * cols, 100 * (rows + cols)),
            .entry_bytes = sizeof(double),
            .access = Access::products};
  }

  // The columns of a transform are often all of one size, and steps scaled by the noise of the
  // estimates would be slower. Keeps the share of the logarithms' spread that is not noise.
  static void pool(Eigen::ArrayXd& variance, double noise) {
    const auto varies = (variance > 0).eval();
    const auto count = double(varies.count());
    const Eigen::ArrayXd logs = varies.select(variance.log(), 0);
    const double centre = logs.sum() / count;
    const double spread = varies.select(logs - centre, 0).square().sum() / count;
    if (!(spread > 0 && spread < infinity)) return;
    const double kept = std::max(1 - 1.1 * noise / spread, 0.0);
    variance = varies.select((centre + noise / 2 + kept * (logs - centre)).exp(), variance);
  }

  // Each choice of columns asks for them again.
  mutable std::optional<Moments> moments_;
  mutable PerItem weights_;
};

namespace detail {

// Some columns of an operator. A product with them costs as much as one with all.
class MaskedOperator : public Operator {
 public:
  MaskedOperator(const Operator& X, Indices chosen)
      : Operator(narrowed(X.shape(), std::ssize(chosen))), X_(X), chosen_(std::move(chosen)) {}

  void apply(const Context& context, ConstView w, View z) const override {
    Matrix all = zeros(X_.cols(), w.cols());
    for (Index j = 0; j < cols(); ++j) all.row(chosen_[j]) = w.row(j);
    X_.apply(context, read(all), z);
  }
  void apply_transposed(const Context& context, ConstView u, View g) const override {
    Matrix all(X_.cols(), u.cols());
    X_.apply_transposed(context, u, view(all));
    for (Index j = 0; j < cols(); ++j) g.row(j) = all.row(chosen_[j]);
  }
  Symmetric gram_of(const Context& context, const Indices& chosen, const WeightedLines& some,
                    const RowScaling& scaling) const override {
    Indices originals = chosen;
    for (auto& j : originals) j = chosen_[j];
    return X_.gram_of(context, originals, some, scaling);
  }
  Vector row_norms(const Context& context, const Vector& metric,
                   const Vector& centre) const override {
    return X_.row_norms(context, padded(metric), padded(centre));
  }

 private:
  static Shape narrowed(Shape shape, Index cols) {
    shape.cols = cols;
    return shape;
  }
  Vector padded(const Vector& values) const {
    Vector all = Vector::Zero(X_.cols());
    all(chosen_) = values;
    return all;
  }
  Moments measure(const Context& context, const PerItem& weights) const override {
    const Moments all = X_.moments(context, weights);
    return {all.mean(chosen_), all.variance(chosen_)};
  }

  const Operator& X_;
  Indices chosen_;
};

}  // namespace detail

inline std::unique_ptr<Design> Operator::select_columns(const Context& /*context*/,
                                                        const Indices& chosen,
                                                        double /*spare_bytes*/,
                                                        const PerItem& /*weights*/) const {
  if (chosen.empty()) return std::make_unique<Dense<double>>(nullptr, rows(), 0);
  return std::make_unique<detail::MaskedOperator>(*this, chosen);
}

}  // namespace fenchel
