// The linear conditions on a dual point: along the intercept, and along each direction that the
// penalty leaves free, its correlation with X has to vanish.
#pragma once

#include <cmath>
#include <map>
#include <memory>
#include <utility>

#include "fenchel/certificate/projection.hpp"
#include "fenchel/data/columns.hpp"
#include "fenchel/problem.hpp"

namespace fenchel {

class Constraints {
 public:
  // A free coefficient that rests on its one bound needs only an inequality. It starts inactive,
  // and becomes an equality once it is violated.
  Constraints(const Problem& problem, const FreeDirections& free, const Model& model)
      : risk_(problem.risk), terms_(problem.penalty.terms), free_(free), model_(model) {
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

  // A column so large that rounding in its correlation dwarfs its penalty is as good as free.
  // Asks for the exact correlation that the penalty calls for, and returns whether there is one.
  bool pin_huge_columns(const Model& correlation, double dual_size) {
    const std::size_t before = slopes_.size();
    for (Index j = 0; j < risk_.p() && !free_.constant; ++j) {
      const double scale = std::sqrt(risk_.moments().spread(j, false)) * dual_size;
      for (Index c = 0; c < risk_.k(); ++c) {
        const double v = -correlation.coef()(j, c);
        if (v != 0 && std::abs(v) < 1e-6 * scale) {
          // Coupled outputs' correlations sum to zero, which their penalty's slopes need not.
          const bool is_coupled = risk_.loss.traits.couples_outputs;
          require_slope(j, c, is_coupled ? 0 : terms_[j].nearest_slope(model_.coef()(j, c), v));
        }
      }
    }
    return slopes_.size() > before;
  }

  // For a separable penalty: asks for its exact slope at each coefficient where it has just one.
  void pin_support() {
    terms_.for_each(risk_.p(), risk_.k(), [&](const Term& term, Index j, Index e) {
      const double w = model_.all()[e];
      if ((w != 0 || term.l1 == 0) && w > term.lower && w < term.upper)
        require_slope(j, e % risk_.k(), term.nearest_slope(w, 0));
    });
  }

  // Whether u is known to satisfy the equalities, without a pass over X.
  bool hold(const Matrix& u, const Model& correlation) const {
    if (!slopes_.empty()) return false;
    if (!risk_.has_intercept) return true;
    const RowVector limit = rounding_level(risk_.n()) * absolute_means(risk_, u);
    return (correlation.intercept().array().abs() <= limit.array()).all();
  }

  bool is_empty() const { return slopes_.empty() && !risk_.has_intercept; }

  // Moves u onto the equalities. False if it does not get there.
  bool enforce(Matrix& u) const {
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
      const auto sums = risk_.X.alongside(std::make_unique<OwnedDense>(row_sums()));
      const auto magnitudes = risk_.X.alongside(std::make_unique<OwnedDense>(absolute_row_sums()));
      return Projection(risk_.on(*sums), risk_.on(*magnitudes), active, wanted).run(u);
    }
    if (std::ssize(features) == risk_.p()) return Projection(risk_, risk_, active, wanted).run(u);
    const auto columns =
        select_columns(risk_.context, risk_.X, features, risk_.X.shape().spare_bytes() / 4);
    const Risk risk = risk_.on(*columns);
    return Projection(risk, risk, active, wanted).run(u);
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
        const Vector sizes = column_sizes();
        v.col(c) -= v.col(c).sum() * inverse_or_zero(sizes.sum()) * sizes;
      }
    }
  }

 private:
  bool is_off_its_bound(Index j, Index c) const {
    return model_.coef()(j, c) > terms_.lower[j] && model_.coef()(j, c) < terms_.upper[j];
  }

  // Returns whether the equality is new.
  bool require_slope(Index j, Index c, double slope) {
    RowVector& slopes = slopes_.try_emplace(j, RowVector::Constant(risk_.k(), NAN)).first->second;
    return std::isnan(std::exchange(slopes[c], slope));
  }

  Vector row_sums() const {
    Vector sums(risk_.held_rows());
    const Vector ones = Vector::Ones(risk_.p());
    run(risk_.context.aside(), risk_.X,
        {1, ones.data(), nullptr, [&](Range rows, View block, Index) {
           sums.segment(rows.begin, rows.size()) = flat(block);
         }});
    return sums;
  }

  // Where the entries of X are out of reach, each is taken at its column's root mean square.
  Vector absolute_row_sums() const {
    if (!risk_.X.has_parts()) return Vector::Constant(risk_.held_rows(), column_sizes().sum());
    Vector sums = Vector::Zero(risk_.held_rows());
    risk_.X.for_parts([&](const Design& part, Range held) {
      const bool by_rows = part.shape().by_rows();
      part.for_line_blocks(risk_.context, 1, 1 << 16, [&](Range lines, Index) {
        LineBuffer buffer;
        for (Index i = lines.begin; i < lines.end; ++i) {
          part.stored_line(i, buffer).for_each(
              [&](Index e, double x) { sums[held.begin + (by_rows ? i : e)] += std::abs(x); });
        }
      });
    });
    return sums;
  }

  Vector column_sizes() const {
    const Moments& moments = risk_.moments();
    return (moments.variance.array() + moments.mean.array().square()).sqrt();
  }

  const Risk& risk_;
  const Terms& terms_;
  const FreeDirections& free_;
  const Model& model_;
  // By feature, the value that v = -X' S u must take in each output, or NaN. The constant
  // direction never comes with free features, and takes the place of feature 0.
  std::map<Index, RowVector> slopes_;
};

}  // namespace fenchel
