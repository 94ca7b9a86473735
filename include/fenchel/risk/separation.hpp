// Separation (Albert and Anderson 1984). The logistic and Poisson losses only tend to their floor
// for some rows. An unpenalised direction that takes such rows towards it, and harms no other, has
// no finite optimum: the best models send it far enough for those rows' slopes to vanish.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "fenchel/risk/column_subset.hpp"
#include "fenchel/risk/sizes.hpp"

namespace fenchel::detail {

// A margin at which a row's loss is far below the rounding of the others'.
inline constexpr double vanishing_margin = 50;

// For each entry, the sign of the direction in which its score may go on for ever; or 0.
inline void open_directions(const Loss& loss, ConstView y, View sign) {
  constexpr double nudge = 1e-100;
  Matrix raised = Matrix::Constant(y.rows(), y.cols(), nudge);
  Matrix lowered = -raised;
  loss.clip(y, view(raised));
  loss.clip(y, view(lowered));
  flat(sign) = (flat(raised) <= 0).select(1, -(flat(lowered) >= 0).cast<double>());
}

// Sets to zero the slopes of such rows that are under this share of the typical slope. Returns
// whether there were any.
inline bool drop_vanished(const Risk& risk, Matrix& u, double share = 1e-13) {
  if (!risk.loss.traits.has_asymptote) return false;
  const double limit = share * std::sqrt(risk.mean_square(u));
  return risk.for_samples([&](Range rows, ConstView y, View sign) {
    const View own = rows_of(u, rows);
    if (!(flat(own).abs() < limit && flat(own) != 0).any()) return 0.0;
    open_directions(risk.loss, y, sign);
    flat(own) = (flat(own).abs() < limit && flat(sign) != 0).select(0, flat(own));
    risk.loss.clip(y, own);
    return 1.0;
  }) > 0;
}

// Single columns that separate, such as levels without events. Taking their rows away may leave
// further ones.
class SeparatingColumns {
 public:
  // The `free` features have no penalty. The bounds are those of all features.
  SeparatingColumns(const Risk& risk, const Indices& free, const PerItem& lower,
                    const PerItem& upper)
      : risk_(risk), free_(free) {
    if (!risk.loss.traits.has_asymptote || free.empty() || !risk.X.shows_entries()) return;
    const ColumnSubset columns(risk, free);
    Matrix signs =
        risk.by_sample([&](Range, ConstView y, View sign) { open_directions(risk.loss, y, sign); });
    Matrix remaining = Matrix::Ones(risk.held_rows(), risk.k());
    constexpr std::size_t most_rounds = 20;  // Newton's method finds whatever is left
    while (rounds_.size() < most_rounds) {
      const Model direction = find(columns.risk, signs, remaining, lower, upper);
      if ((direction.all() == 0).all()) break;
      Matrix moves = columns.risk.moves_of(direction);
      const double harmed = risk.for_samples([&](Range rows, ConstView, View) {
        const auto move = flat(rows_of(moves, rows));
        return (move != 0 && move * flat(rows_of(signs, rows)) <= 0 &&
                flat(rows_of(remaining, rows)) > 0)
            .count();
      });
      if (harmed > 0) break;
      flat(remaining) = (flat(moves) != 0).select(0, flat(remaining));
      flat(signs) *= flat(remaining);
      rounds_.push_back(direction);
    }
  }

  Indices features() const {
    Indices found;
    for (Index j = 0; j < std::ssize(free_) && !rounds_.empty(); ++j) {
      if (std::ranges::any_of(rounds_, [&](const Model& d) { return !d.coef().row(j).isZero(0); }))
        found.push_back(free_[j]);
    }
    return found;
  }

  // Sends them far enough. A later round may harm the rows of an earlier one, and so goes first.
  void push(Model& model) const {
    Model direction = risk_.zero_model();
    Matrix scores;
    for (Index round = std::ssize(rounds_) - 1; round >= 0; --round) {
      rounds_[round].scatter_to(direction, free_);
      risk_.predict(model, scores);
      model.all() += distance_to_go(scores, risk_.moves_of(direction)) * direction.all();
    }
  }

 private:
  // A column separates if its entries all have the sign of their rows, or all the opposite one.
  Model find(const Risk& columns, const Matrix& signs, const Matrix& remaining,
             const PerItem& lower, const PerItem& upper) const {
    Model direction;
    columns.correlate(signs, direction);
    const Model sizes = absolute_correlation(columns, remaining);
    direction.intercept().setZero();
    for (Index j = 0; j < columns.p(); ++j) {
      for (Index c = 0; c < columns.k(); ++c) {
        double& entry = direction.coef()(j, c);
        const bool is_open = (entry > 0 ? upper[free_[j]] : -lower[free_[j]]) == infinity;
        const bool separates = std::abs(entry) > (1 - 1e-12) * sizes.coef()(j, c);
        // For an indicator this is 1 or -1.
        entry =
            separates && is_open ? entry * inverse_or_zero(columns.moments().spread(j, false)) : 0;
      }
    }
    return direction;
  }

  double distance_to_go(const Matrix& scores, const Matrix& moves) const {
    double distance = 0;
    Matrix targets;
    Matrix signs(1, risk_.k());
    for (Index i = 0; i < scores.rows(); ++i) {
      if (moves.row(i).isZero(0)) continue;
      open_directions(risk_.loss, risk_.samples.targets({i, i + 1}, targets), view(signs));
      // Where the outputs are coupled, a margin is the distance to the other scores.
      const double others =
          risk_.loss.traits.couples_outputs ? scores.row(i).cwiseAbs().minCoeff() : 0;
      for (Index c = 0; c < risk_.k(); ++c) {
        if (signs(c) * moves(i, c) <= 0) continue;
        distance = std::max(distance, (vanishing_margin / risk_.loss.traits.tail_rate + others -
                                       signs(c) * scores(i, c)) /
                                          std::abs(moves(i, c)));
      }
    }
    return std::ranges::max(risk_.allgather({distance}));
  }

  const Risk& risk_;
  Indices free_;
  std::vector<Model> rounds_;  // directions, on the free features
};

}  // namespace fenchel::detail
