// The linear conditions on a dual point: along the intercept, and along each direction that the
// penalty leaves free, its correlation with X has to vanish.
#pragma once

#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "fenchel/certificate/survival_projection.hpp"
#include "fenchel/risk/column_subset.hpp"
#include "fenchel/risk/problem.hpp"

namespace fenchel::detail {

class Constraints {
 public:
  // A free coefficient that rests on its one bound needs only an inequality. It starts inactive,
  // and becomes an equality once it is violated.
  Constraints(const Problem& problem, const FreeDirections& free, const Model& model)
      : risk_(problem.risk),
        terms_(problem.penalty.terms),
        is_separable_(problem.penalty.is_separable()),
        free_(free),
        model_(model) {
    for (const Index j : free.features) {
      for (Index c = 0; c < risk_.k(); ++c) {
        if (is_off_its_bound(j, c)) require_slope(j, c, 0);
      }
    }
    for (Index c = 0; c < risk_.k() && free.constant; ++c) {
      if (terms_.lower[0] == -infinity || model.coef().col(c).minCoeff() > 0)
        require_slope(0, c, 0);
    }
  }

  // On a column that is huge beside its penalty, the slightest error in u is a large one in the
  // correlation. Where that is under this `share` of the most it could be, asks for the one that
  // the penalty calls for, and returns whether there are any.
  bool require_slopes_of_huge_columns(const Model& correlation, const RowVector& dual_sizes,
                                      double excess, double share) {
    // A norm's slopes are unknown here, and leaving them out is cheap only on the largest columns.
    if (!is_separable_) share = std::min(share, 1e-6);
    const std::size_t before = slopes_.size();
    RowVector slopes(risk_.k());
    for (Index j = 0; j < risk_.p() && !free_.constant; ++j) {
      const double limit = share * std::sqrt(risk_.moments().spread(j, false));
      // A correlation may also be small by chance, on a column that its penalty holds well enough.
      const double most = limit * dual_sizes.norm();
      if (terms_[j].l1 > most || share * terms_[j].l2 * excess > most * most) continue;
      const auto v = -correlation.coef().row(j);
      for (Index c = 0; c < risk_.k(); ++c)
        slopes[c] = terms_[j].nearest_slope(model_.coef()(j, c), v[c]);
      const auto is_huge = v.array().abs().max(slopes.array().abs()) < limit * dual_sizes.array() &&
                           slopes.array() != v.array();
      if (!is_huge.any()) continue;
      const RowVector wanted = risk_.loss.traits.couples_outputs
                                   ? balanced(slopes, terms_[j])
                                   : RowVector(is_huge.select(slopes, NAN));
      for (Index c = 0; c < risk_.k(); ++c) {
        if (!std::isnan(wanted[c])) require_slope(j, c, wanted[c]);
      }
    }
    return slopes_.size() > before;
  }

  // For a separable penalty: asks for its exact slope at each coefficient where it has just one.
  void require_support_slopes() {
    terms_.for_each(risk_.p(), risk_.k(), [&](const Term& term, Index j, Index e) {
      const double w = model_.all()[e];
      if ((w != 0 || term.l1 == 0) && w > term.lower && w < term.upper)
        require_slope(j, e % risk_.k(), term.nearest_slope(w, 0));
    });
  }

  // Whether u is known to satisfy the equalities, without a pass over X.
  bool hold(const Matrix& u, const Model& correlation) const {
    if (!slopes_.empty()) return false;
    if (!needs_balance()) return true;
    const RowVector limit = rounding_level(risk_.n()) * absolute_means(risk_, u);
    return (correlation.intercept().array().abs() <= limit.array()).all();
  }

  bool is_empty() const { return slopes_.empty() && !needs_balance(); }

  // Moves u onto the equalities. False if it does not get there.
  bool enforce(Matrix& u) const {
    return on_equalities(
        [&](const auto&... equalities) { return Projection(equalities...).run(u); });
  }
  // The same for a loss that couples the rows, from its slopes. `gap` gets a bound on its own.
  bool enforce(const Evaluation& at, Matrix& u, double& gap) const {
    return on_equalities([&](const auto&... equalities) {
      gap = SurvivalProjection(equalities...).run(at, u).value_or(infinity);
      return gap < infinity;
    });
  }

  // Makes equalities of the inequalities that v violates, and returns whether there were any.
  bool add_violated(ConstView v) {
    bool added = false;
    for (Index c = 0; c < risk_.k(); ++c) {
      for (const Index j : free_.features) {
        if (terms_[j].unblocked(v(j, c)) != 0) added |= require_slope(j, c, 0);
      }
      if (free_.constant && v.col(c).sum() > 0) added |= require_slope(0, c, 0);
    }
    return added;
  }

  // Clears the rounding residue of the equalities out of v.
  void settle(View v) const {
    for (const auto& [j, slopes] : slopes_) {
      for (Index c = 0; c < risk_.k(); ++c) {
        if (std::isnan(slopes[c])) continue;
        if (!free_.constant) {
          v(j, c) = slopes[c];
          continue;
        }
        const Vector sizes = risk_.moments().squares().cwiseSqrt();
        v.col(c) -= v.col(c).sum() * inverse_or_zero(sizes.sum()) * sizes;
      }
    }
  }

 private:
  // Every dual point of a loss that couples the rows sums to zero.
  bool needs_balance() const { return risk_.has_intercept && !risk_.loss.traits.couples_rows(); }

  // Hands `project` the arguments of a `Projection`.
  bool on_equalities(const std::function<bool(const Risk&, const Risk&, const Model&,
                                              const Model&)>& project) const {
    Indices features;
    Model active(Index(slopes_.size()), risk_.k());
    Model wanted = active;
    for (const auto& [j, slopes] : slopes_) {
      const auto is_set = slopes.array() == slopes.array();
      active.coef().row(std::ssize(features)) = is_set.cast<double>();
      wanted.coef().row(std::ssize(features)) = is_set.select(-slopes, 0);
      features.push_back(std::int32_t(j));
    }
    active.intercept().setConstant(risk_.has_intercept ? 1 : 0);
    if (free_.constant && !features.empty()) {
      const Matrix ones = Matrix::Ones(risk_.p(), 1);
      const auto sums = as_column(product(ones));
      const auto magnitudes = as_column(absolute_scores(risk_, read(ones)));
      return project(risk_.on(*sums), risk_.on(*magnitudes), active, wanted);
    }
    const ColumnSubset columns(risk_, features);
    return project(columns.risk, columns.risk, active, wanted);
  }

  bool is_off_its_bound(Index j, Index c) const {
    return model_.coef()(j, c) > terms_.lower[j] && model_.coef()(j, c) < terms_.upper[j];
  }

  // Coupled outputs' correlations sum to zero, which their penalty's slopes need not.
  static RowVector balanced(RowVector slopes, const Term& term) {
    slopes.array() -= slopes.mean();
    const double largest = slopes.cwiseAbs().maxCoeff();
    return term.l2 == 0 && largest > term.l1 ? RowVector(term.l1 / largest * slopes) : slopes;
  }

  // Returns whether the equality is new.
  bool require_slope(Index j, Index c, double slope) {
    RowVector& slopes = slopes_.try_emplace(j, RowVector::Constant(risk_.k(), NAN)).first->second;
    return std::isnan(std::exchange(slopes[c], slope));
  }

  // A matrix with this one column, shared out like X.
  std::unique_ptr<Design> as_column(const Matrix& values) const {
    return risk_.X.alongside(std::make_unique<Local>(std::make_unique<OwnedDense>(values)));
  }

  // X w, without the cost showing as a solver's.
  Matrix product(const Matrix& w) const {
    Matrix sums(risk_.held_rows(), 1);
    risk_.X.pass(risk_.context.aside(), {1, w.data(), nullptr, [&](Range rows, View block, Index) {
                                           rows_of(sums, rows) = block;
                                         }});
    return sums;
  }

  const Risk& risk_;
  const Terms& terms_;
  bool is_separable_;
  const FreeDirections& free_;
  const Model& model_;
  // By feature, the value that v = -X' S u must take in each output, or NaN. The constant
  // direction never comes with free features, and takes the place of feature 0.
  std::map<Index, RowVector> slopes_;
};

}  // namespace fenchel::detail
