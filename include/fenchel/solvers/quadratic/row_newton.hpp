// The Newton step of a quadratic model plus a sum of row norms, over the rows that are not zero,
// for outputs that share one Hessian H. Each norm adds a curvature d across its row's direction u
// and none along it, so two factors of the size of H do in place of one that is k times as large.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "fenchel/solvers/quadratic/quadratic_model.hpp"

namespace fenchel::detail {

class RowNewton {
 public:
  static std::optional<RowNewton> of(const QuadraticModel& model, const Penalty& penalty) {
    const Terms& terms = penalty.terms;
    if (penalty.acts_by_output() || !model.has_one_block() || terms.l1.max() > 0 ||
        terms.is_bounded())
      return std::nullopt;
    const auto rows = penalty.structure(model.features(), model.outputs());
    if (!rows || rows->kind != Structure::Kind::euclidean) return std::nullopt;
    return RowNewton(model, terms, *rows);
  }

  double cost() const { return 3 * cost::cholesky(std::ssize(used_)); }

  // With A the inverse of H + d, the step is A (r + c u), where (1 / d - A o u u') c = u . A r.
  Model step(const Context& context, const Model& slopes) const {
    const Index size = std::ssize(used_);
    const Index k = model_.outputs();
    std::vector<Index> positions;
    positions.reserve(size);
    for (const Index j : used_) positions.push_back(j * k);
    Symmetric system = model_.entries(context, positions);
    Matrix directions(size, k);
    Matrix right(size, k);
    Vector across(size);
    for (Index a = 0; a < size; ++a) {
      const Index j = used_[a];
      const auto w = model_.point().coef().row(j);
      directions.row(a) = w.normalized();
      across[a] = weights_[j] / w.norm();
      system(a, a) += across[a] + terms_.l2[j];
      right.row(a) = -slopes.coef().row(j) - (across[a] + terms_.l2[j]) * w;
    }
    const Symmetric inverse = Cholesky(context, std::move(system), 1e-13).inverse(context);
    Symmetric radial(size, size);
    const Eigen::MatrixXd by_output = directions;
    for (Index a = 0; a < size; ++a) {
      radial.col(a).tail(size - a) = -inverse.col(a).tail(size - a).cwiseProduct(
          by_output.bottomRows(size - a).lazyProduct(directions.row(a).transpose()));
      radial(a, a) += 1 / (across[a] + 1e-300);
    }
    Vector shares = directions.cwiseProduct(blas::product(inverse, right)).rowwise().sum();
    Cholesky(context, std::move(radial), 1e-10).solve({shares.data(), size, 1});
    right += shares.asDiagonal() * directions;
    Model all(model_.features(), k);
    all.coef()(used_, Eigen::all) = blas::product(inverse, right);
    return all;
  }

  // A row that would turn against itself stops at zero.
  Model after(const Model& start, const Model& step, double length) const {
    Model point = start;
    point.all() += length * step.all();
    for (const Index j : used_) {
      if (weights_[j] > 0 && point.coef().row(j).dot(start.coef().row(j)) <= 0)
        point.coef().row(j).setZero();
    }
    return point;
  }

 private:
  RowNewton(const QuadraticModel& model, const Terms& terms, const Structure& rows)
      : model_(model), terms_(terms), weights_(Vector::Zero(model.features())) {
    for (std::size_t r = 0; r < rows.runs.size(); ++r)
      weights_[rows.positions[rows.runs[r].begin] / model.outputs()] = rows.weights[r];
    for (Index j = 0; j < model.features(); ++j) {
      if (model.point().coef().row(j).squaredNorm() > 0) used_.push_back(j);
    }
  }

  const QuadraticModel& model_;
  const Terms& terms_;
  Vector weights_;
  std::vector<Index> used_;
};

}  // namespace fenchel::detail
