// ProxCoCoA+ (Smith, Forte, Jordan and Jaggi 2015), for an X that is split by columns. In a round
// each process minimises a quadratic model over its own features, and one message of the size of y
// adds up what that does to the scores.
//
// The paper's model has the loss's largest curvature times the number of processes. This one has
// the curvature at the scores, times the overlap that the last round showed. That takes far fewer
// rounds but is no longer a bound, so a step that overshoots is shortened, which needs no message.
#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "fenchel/matrix/remote/split_columns.hpp"
#include "fenchel/risk/column_subset.hpp"
#include "fenchel/solvers/common/feature_choice.hpp"
#include "fenchel/solvers/common/gap_estimate.hpp"
#include "fenchel/solvers/quadratic/coordinate_descent.hpp"
#include "fenchel/solvers/solver.hpp"

namespace fenchel::detail {

class ProxCocoa : public Solver {
 public:
  ProxCocoa(const Problem& problem, Model start, const SolverSettings& /*settings*/)
      : risk_(problem.risk),
        penalty_(problem.penalty),
        X_(dynamic_cast<const SplitColumns&>(risk_.X)),
        sizes_(column_metric(risk_, risk_.has_intercept).coef),
        model_(std::move(start)),
        sets_(X_.blocks.size()),
        overlap_(double(X_.processes.size)) {
    risk_.predict(model_, at_.scores);
    settle_intercept();
  }

  bool advance() override {
    risk_.model_curvature(at_, curvature_);
    step_ = risk_.zero_model();
    Message message(risk_.n(), risk_.k());
    Evaluation local{at_.excess, {}, at_.slopes, {}};
    for (std::size_t b = 0; b < sets_.size(); ++b) improve(X_.blocks[b], sets_[b], local, message);
    allreduce(&X_.processes, message.values);
    risk_.context.count_reads(double(risk_.X.shape().entries));
    forecast_ = {message[Message::gap], at_.excess + message[Message::penalty]};
    if (!(message[Message::dHd] > 0) || !take(message)) return false;
    settle_intercept();
    return watch_.goes_on(message[Message::dHd], 1e-14 * forecast_.excess);
  }

  bool has_model_at_hand() const override { return false; }
  const Model& model() const override {
    if (!std::exchange(is_shared_, true)) X_.share(model_.coef());
    return model_;
  }
  std::optional<Forecast> forecast() const override { return forecast_; }

 private:
  // The change of the scores, that of the intercept, and a few sums.
  struct Message {
    enum Sum : std::uint8_t { dHd, penalty, penalty_change, gap, sums };

    Message(Index n, Index k) : n(n), values(zeros(n + 1 + sums, k)) {}
    View scores() { return rows_of(values, {0, n}); }
    auto intercept() { return values.row(n); }
    double& operator[](Sum sum) { return values(n + 1 + sum, 0); }

    Index n;
    Matrix values;
  };

  struct WorkingSet {
    Indices features;  // within their block
    std::optional<ColumnSubset> columns;
  };

  // Coordinate descent on one block. `local` has the slopes of this process's model so far.
  void improve(const Block& block, WorkingSet& set, Evaluation& local, Message& message) {
    const Risk whole(uncounted_, *block.X, risk_.samples, risk_.has_intercept);
    Indices places(block.X->cols());
    std::iota(places.begin(), places.end(), std::int32_t(block.first));
    const auto penalty = penalty_.subset(places, 1);
    const Model own = model_.gather(places);
    whole.correlate(local.slopes, local.gradient);
    message[Message::gap] += estimate_gap({whole, *penalty}, own, local, nullptr);
    message[Message::penalty] += penalty->value(own.coef());

    const Indices wanted =
        choose_features({whole, *penalty}, own, local.gradient, sizes_.subset(places), 1, 20, 1.05)
            .features;
    if (!still_serves(set.features, wanted)) {
      set.features = wanted;
      set.columns.emplace(whole, wanted, infinity);
    }
    const Risk& risk = set.columns->risk;
    const auto part = penalty->subset(set.features, 1);
    const Model before = own.gather(set.features);
    ColumnHessian hessian(risk, curvature_);
    QuadraticModel quadratic(risk, hessian, overlap_, LbfgsMemory(risk, 0), before,
                             local.gradient.gather(set.features));
    bool expects_face = false;
    CoordinateDescent(uncounted_, quadratic, *part).run(0.1, 10 * hessian.cycle_cost, expects_face);
    const Model after = quadratic.result(before);
    const Model step = after - before;

    for (Index j = 0; j < step.features(); ++j)
      step_.coef().row(block.first + set.features[j]) = step.coef().row(j);
    message.intercept() += step.intercept();
    message[Message::penalty_change] += part->value(after.coef()) - part->value(before.coef());
    message[Message::dHd] += risk.pass(&step, nullptr, [&](Range rows, ConstView, View change) {
      const auto h = flat(rows_of(curvature_, rows));
      const auto so_far = flat(rows_of(message.values, rows));
      flat(rows_of(local.slopes, rows)) += overlap_ * h * flat(change);
      Matrix added(rows.size(), risk.k());
      flat(added) = h * flat(change) * (flat(change) + 2 * so_far);
      flat(rows_of(message.values, rows)) += flat(change);
      return risk.samples.weighted_sum(rows, view(added));
    });
  }

  // Takes the sum of the processes' steps, or the part of it that helps. Near the optimum rounding
  // hides the decrease, but the slopes still show an overshoot.
  bool take(Message& message) {
    const double modelled = overlap_ * message[Message::dHd];
    double length = 1;
    for (int attempt = 0; attempt < 60; ++attempt) {
      trial_.scores = at_.scores + length * message.scores();
      risk_.evaluate_scores(trial_);
      const double dHd = risk_.mean([&](Range rows, ConstView, View terms) {
        flat(terms) = (flat(rows_of(trial_.slopes, rows)) - flat(rows_of(at_.slopes, rows))) *
                      flat(rows_of(message.values, rows));
      });
      const double rise = trial_.excess - at_.excess + length * message[Message::penalty_change];
      if (rise <= 1e-12 * forecast_.excess && dHd <= 1.8 * modelled) {
        overlap_ = std::clamp(dHd / length / message[Message::dHd], overlap_ / 2, 4 * overlap_);
        overlap_ = std::max(overlap_, 1.0);
        std::swap(at_, trial_);
        flat(model_.coef()) += length * flat(step_.coef());
        penalty_.make_feasible(model_.coef());
        model_.intercept() += length * message.intercept();
        is_shared_ = false;
        return true;
      }
      length *= dHd > 2 * modelled ? std::max(modelled / dHd, 0.1) : 0.5;
    }
    return false;
  }

  // Every process has all the scores, and finds the same intercept.
  void settle_intercept() {
    if (!risk_.has_intercept) return risk_.evaluate_scores(at_);
    model_.intercept() += fit_intercept(risk_, at_, 1e-29, 3);
  }

  const Risk& risk_;
  const Context uncounted_ = risk_.context.aside();  // a round counts as one pass
  const Penalty& penalty_;
  const SplitColumns& X_;
  PerItem sizes_;
  mutable Model model_;  // the other processes' features are as they were when last shared
  mutable bool is_shared_ = true;
  Model step_;
  std::vector<WorkingSet> sets_;
  double overlap_;  // the paper's sigma'
  Evaluation at_;
  Evaluation trial_;
  Matrix curvature_;
  Forecast forecast_{infinity, 0};
  StepWatch watch_;
};

}  // namespace fenchel::detail
