// A generalised inverse of the Hessian of the risk plus a ridge, and what it leaves undetermined.
// Its variables are the entries of a `Model`: feature by feature, and last the intercepts.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "fenchel/hessian/exact_hessian.hpp"
#include "fenchel/summary/curvature.hpp"

namespace fenchel::detail {

using Mask = Eigen::Array<bool, Eigen::Dynamic, 1>;

class InverseHessian : public Interface {
 public:
  // Multiplies each column, which has a row for each variable.
  virtual void solve(Matrix& g) const = 0;

  Mask undetermined;
  Index rank = 0;
  // False where a direction that counts as flat may not be, which no proof can allow.
  bool is_exact = true;

 protected:
  // `sizes` are those of the entries of a null direction, each in its column's own unit.
  static Mask involved(const Vector& sizes, double rounding) {
    return sizes.array().abs() > rounding;
  }
};

// For a loss that is a sum over rows and outputs.
class SeparateInverse final : public InverseHessian {
 public:
  SeparateInverse(const Risk& risk, const Matrix& curvature, const PerItem& ridge) {
    constexpr double rounding = 1e-9;  // null directions are refined to twelve digits
    const Index p = risk.p();
    undetermined = Mask::Zero((p + 1) * risk.k());
    for (Index c = 0; c < risk.k(); ++c) {
      const auto& part = *parts_.emplace_back(std::make_unique<ExactHessian>(
          risk, SchurFactor::levels_of(risk),
          risk.samples.weights().all(risk.n()).cwiseProduct(curvature.col(c)), ridge));
      Mask flat = part.roots().array() == 0;
      flat.head(p) = flat.head(p) && ridge.all(p).array() == 0;
      const Matrix basis = part.null_basis();
      rank += p + 1 - flat.count() - basis.cols();
      for (Index d = 0; d < basis.cols(); ++d) {
        const Vector sizes = part.roots().cwiseProduct(basis.col(d));
        flat = flat || involved(sizes, rounding * sizes.cwiseAbs().maxCoeff());
      }
      flat[p] &= risk.has_intercept;
      undetermined(Eigen::seqN(c, p + 1, risk.k())) = flat;
      is_exact &= !part.is_singular();
    }
    if (!is_exact) undetermined.setConstant(true);
  }

  void solve(Matrix& g) const override {
    const Index k = std::ssize(parts_);
    if (k == 1) return parts_[0]->solve(view(g));
    View by_output(g.data(), g.rows() / k, k * g.cols());
    for (Index c = 0; c < k; ++c) {
      Matrix own = by_output.middleCols(c * g.cols(), g.cols());
      parts_[c]->solve(view(own));
      by_output.middleCols(c * g.cols(), g.cols()) = own;
    }
  }

 private:
  std::vector<std::unique_ptr<ExactHessian>> parts_;
};

// Softmax ignores a number that is added to a feature's coefficients in all classes. Where no
// penalty settles that number, they are reported as differences from the first class.
inline void subtract_first_class(View model, const Indices& free) {
  for (const Index j : free) model.row(j).array() -= double(model(j, 0));
}

inline bool has_coupled_hessian(const Risk& risk) {
  return risk.loss.traits.couples_outputs || risk.loss.traits.couples_rows();
}

// For a loss that gives its Hessian only by products, since it couples the outputs or the rows.
class CoupledInverse final : public InverseHessian {
 public:
  // `free` lists the rows of a model for `subtract_first_class`, and `held` variables cannot move.
  CoupledInverse(const Risk& risk, const Derivatives& at, const PerItem& ridge, Indices free,
                 const Mask& held)
      : k_(risk.k()), centre_(risk.centre()), free_(std::move(free)) {
    const Index size = held.size();
    Symmetric hessian = Symmetric::Zero(size, size);
    for (Index e = 0; e < size; ++e) {
      if (held[e]) continue;
      Model unit = risk.zero_model();
      unit.all()[e] = 1;
      unit.uncentre(centre_);
      Model product = at.hazards ? risk.hessian_times(*at.hazards, ridge, std::move(unit))
                                 : risk.hessian_times(at.slopes, ridge, std::move(unit));
      product.centre_gradient(centre_);
      hessian.col(e) = held.select(0, product.all());
    }
    // Centring leaves rounding in a constant column.
    Vector least = least_trusted_pivot * hessian.diagonal();
    for (Index e = 0; e < risk.p() * k_; ++e) least[e] += std::pow(1e-12 * centre_[e / k_], 2);
    // So do the risk sets, in a column that is constant in each.
    if (at.hazards) least.head(risk.p()) += 1e-13 * risk.moments().variance;
    factor_ = Cholesky::of_independent(risk.context, hessian, least);

    constexpr double rounding = 1e-6;  // these null directions are not refined
    Vector units = Vector::Ones(risk.p() + 1);
    units.head(risk.p()) = risk.moments().squares().cwiseSqrt();
    units = (units.array() > 0).select(units, 1);
    undetermined = Mask::Zero(size);
    for (Index e = 0; e < size; ++e) {
      rank += Index(factor_.pivot(e) > 0);
      if (held[e] || factor_.pivot(e) > 0) continue;
      Matrix direction = -hessian.col(e);
      factor_.solve(view(direction));
      direction(e) = 1;
      to_reported(direction);
      scale_rows({direction.data(), risk.p() + 1, k_}, units.data());
      const Mask own = involved(direction, rounding * units[e / k_]);
      undetermined = undetermined || own;
      is_exact &= !own.any() || hessian(e, e) == 0;
    }
  }

  void solve(Matrix& g) const override {
    View all = by_feature(g);
    for (const Index j : free_) {
      auto classes = g.middleRows(j * k_, k_);
      classes.row(0) -= classes.colwise().sum().eval();
    }
    for (Index j = 0; j < centre_.size(); ++j) all.row(j) -= centre_[j] * all.row(centre_.size());
    factor_.solve(view(g));
    to_reported(g);
  }

 private:
  View by_feature(Matrix& g) const { return {g.data(), centre_.size() + 1, k_ * g.cols()}; }

  // Undoes the centring, and then does what `subtract_first_class` does to each column.
  void to_reported(Matrix& steps) const {
    View all = by_feature(steps);
    for (Index j = 0; j < centre_.size(); ++j) all.row(centre_.size()) -= centre_[j] * all.row(j);
    for (const Index j : free_) steps.middleRows(j * k_, k_).rowwise() -= steps.row(j * k_).eval();
  }

  Index k_;
  Vector centre_;
  Indices free_;
  Cholesky factor_;
};

// What it takes to make one of the two, in bytes and in the units of `cost`.
struct InverseCosts {
  double bytes;
  double work;
  double solve;  // for one column

  explicit InverseCosts(const Risk& risk) {
    const Shape& shape = risk.X.shape();
    const auto k = double(risk.k());
    const bool is_coupled = has_coupled_hessian(risk);
    const Index levels = is_coupled ? 0 : SchurFactor::levels_of(risk).size();
    const double factor_bytes = cost::schur_bytes(shape, levels) * (is_coupled ? k * k : k);
    bytes = 3 * factor_bytes;  // the factor, and the sums that it is made from
    work = is_coupled
               ? k * double(risk.p()) * risk.pass_cost() + cost::cholesky(risk.p() * risk.k())
               : k * cost::schur_factor(shape, levels);
    solve = 100 + factor_bytes / (levels > 0 ? 16 : 80);  // only a whole factor has BLAS's speed
  }
};

}  // namespace fenchel::detail
