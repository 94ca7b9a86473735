// The method of multipliers on a working set of rows. Once its rounded breakpoint is narrow, few
// rows can still cross it, and the sharp last rounds, which take most of the steps, need only
// those.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "fenchel/risk/pooled_rows.hpp"
#include "fenchel/solvers/nonsmooth/multipliers.hpp"

namespace fenchel::detail {

class NearRows final : public Multipliers {
 public:
  using Multipliers::Multipliers;

  bool continue_with(const Penalty& penalty) override {
    attempts_ = 0;
    return Multipliers::continue_with(penalty);
  }

  bool advance() override {
    if (scores_.size() > 0 && is_tall() && attempts_ < 2) {
      if (Indices near = near_rows(); !near.empty()) {
        ++attempts_;
        if (solve_on(std::move(near))) return true;
      }
    }
    return Multipliers::advance();
  }

  void aim_at(double tol) override {
    if (tol < settings_.tol) attempts_ = 0;
    Multipliers::aim_at(tol);
  }

 private:
  // Without a Hessian the sharp rounds take about a thousand, and giving up repeats them on all
  // rows.
  static constexpr int most_steps = 2000;

  bool is_tall() const {
    return risk_.loss.traits.piecewise && risk_.k() == 1 && risk_.X.lines() &&
           least_rows() < most_rows();
  }
  double least_rows() const { return 2 * double(risk_.p()) + 200; }
  double most_rows() const {
    const Shape& shape = risk_.X.shape();
    return std::min(0.5 * double(risk_.n()),
                    shape.spare_bytes() / (40 * shape.entries_per_row() + 1));
  }

  // A row's score moves with the model in proportion to its length in units of the columns'
  // deviations. This is that length over the typical one, or 1 if that is more.
  const Eigen::ArrayXd& leverage() const {
    if (leverage_.size() > 0) return leverage_;
    const Moments& moments = risk_.moments();
    const Vector metric = moments.variance.unaryExpr(&inverse_or_zero);
    const Eigen::ArrayXd squares = risk_.X.row_norms(risk_.context, metric, moments.mean);
    return leverage_ = (squares / double(risk_.p())).max(1.0).sqrt();
  }

  // The rows whose slope differs from their dual variable anywhere within `reach`, times their
  // leverage, of their score.
  Indices rows_within(const Matrix& scores, double reach) const {
    const Matrix& dual = state_.dual;
    Evaluation above{.scores = flat(scores) + reach * leverage(), .slopes = {}, .gradient = {}};
    Evaluation below{.scores = flat(scores) - reach * leverage(), .slopes = {}, .gradient = {}};
    risk_.evaluate_scores(above);
    risk_.evaluate_scores(below);
    Indices rows;
    for (Index i = 0; i < risk_.n(); ++i) {
      if ((above.slopes(i) != dual(i) || below.slopes(i) != dual(i)) &&
          risk_.samples.weights()[i] > 0)
        rows.push_back(std::int32_t(i));
    }
    return rows;
  }

  // Empty if they are too many.
  Indices near_rows() const {
    Indices near;
    double reach = 8 * state_.width * risk_.loss.traits.slope_bound;
    for (int attempt = 0; attempt < 12 && double(near.size()) < least_rows();
         ++attempt, reach *= 2) {
      near = rows_within(scores_, reach);
    }
    return double(near.size()) <= most_rows() ? near : Indices();
  }

  // False if pooled rows keep crossing the breakpoint.
  bool solve_on(Indices near) {
    for (int round = 0; round < 4 && double(near.size()) <= most_rows(); ++round) {
      const Context context = risk_.context.aside();  // these are not passes over X
      const PooledRows pooled(context, risk_, near, state_.dual);
      State state = state_;
      state.dual = pooled.slopes();
      NearRows part({pooled.risk(), *penalty_}, model_, settings_, make_inner_, &state);
      const auto is_solved = [&] {
        return part.forecast()->gap < 0.6 * settings_.tol * part.forecast()->excess;
      };
      for (int step = 0; step < most_steps && part.advance() && !is_solved(); ++step) continue;
      risk_.context.count_work(pooled.risk().work());

      Matrix scores;
      risk_.predict(part.model(), scores);
      const Indices crossed = rows_within(scores, 0);
      if (std::ranges::includes(near, crossed)) {
        state_.dual(near, 0) = part.evidence().dual->topRows(std::ssize(near));
        part.state_.dual = std::move(state_.dual);
        state_ = std::move(part.state_);
        model_ = part.model();
        forecast_ = part.forecast_;
        scores_ = Matrix();
        uses_equalities_ = false;  // those rounds were solved exactly
        attempts_ = 2;
        return true;
      }
      Indices more;
      std::ranges::set_union(near,
                             rows_within(scores, state_.width * risk_.loss.traits.slope_bound),
                             std::back_inserter(more));
      near = std::move(more);
    }
    return false;
  }

  int attempts_ = 0;
  mutable Eigen::ArrayXd leverage_;
};

}  // namespace fenchel::detail
