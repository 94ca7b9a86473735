// MISO (Mairal 2015): keeps a lower bound of each sample's loss, held as one dual variable, and
// minimises their sum with the penalty. A step is a `DualStep`, and costs the non-zeros of one row.
//
// An epoch is a few rounds. In a round each worker moves its own copy of the model as if the
// penalty were a ridge, which bounds the true move because a proximal map does not stretch. Then
// the moves are added up and the penalty is applied, at a cost of p that the round has paid for.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "fenchel/solvers/accelerators/inner_method.hpp"
#include "fenchel/solvers/accelerators/proximal_weights.hpp"
#include "fenchel/solvers/common/restless.hpp"
#include "fenchel/solvers/stochastic/dual_step.hpp"
#include "fenchel/solvers/stochastic/row_gaps.hpp"
#include "fenchel/solvers/stochastic/row_order.hpp"

namespace fenchel::detail {

class Miso : public InnerMethod {
 public:
  // `ratio` is the condition number, over n, that the proximal term should leave.
  Miso(const Problem& problem, const Model& start, const SolverSettings& settings,
       double ratio = accelerated_ratio)
      : risk_(problem.risk),
        rows_(*risk_.X.lines()),
        ratio_(ratio),
        penalty_(problem.penalty),
        kappa_(proximal_weights(problem, ratio)),
        step_(problem, kappa_),
        order_(rows_, 1 + working_curvature(risk_) * step_.q.array(), settings.seed, 64),
        model_(risk_.zero_model()),
        dual_(zeros(risk_.n(), risk_.k())),
        gaps_(problem, settings.tol),
        moves_(zeros<Vector>(settles_ ? risk_.n() : 0, 1)) {
    plan_rounds();
    if ((flat(start.coef()) != 0).any()) start_from_slopes(start);
    model_ = start;
    move_centre(start);
  }

  const Metric& weights() const override { return kappa_; }
  void set_centre(const Model& centre) override { move_centre(centre); }

  // By now the model shows which features are in use.
  void adapt_weights() override {
    if (!penalty_.has_sparse_minimisers() || kappa_.coef.max() == 0) return;
    const Model centre = centre_;
    move_centre(risk_.zero_model());
    kappa_ = proximal_weights({risk_, penalty_}, ratio_, &model_);
    step_ = DualStep({risk_, penalty_}, kappa_);
    move_centre(centre);
  }

  bool advance() override {
    if (linear_.empty() && !has_smooth_penalty_) linear_ = risk_.zero_model();
    if (std::exchange(is_stale_, false) && !linear_.empty()) minimise();
    for (Worker& worker : workers_) worker.loss = worker.weight = 0;
    order_.deal(std::ssize(workers_));
    visit_rows(1, std::ssize(workers_));
    gaps_.end_epoch(estimated_excess());
    // Under a proximal term the centre has to move on, and all rows with it.
    if (kappa_.coef.max() > 0 && risk_.loss.traits.smooth) return true;
    const auto visit = [&](const Indices& rows) {
      const double share = double(rows.size()) / double(risk_.n());
      const Index workers =
          has_smooth_penalty_ && share * double(rounds_) < 1 ? 1 : std::ssize(workers_);
      order_.deal(workers, rows);
      visit_rows(share, workers);
    };
    const Restless restless{moves_, [&](Index) { return 1 / double(risk_.n()); }, visit};
    gaps_.revisit_worst(visit,
                        [&](const Indices& rows) { return settles_ ? restless.settle(rows) : 0; });
    return true;
  }

  const Model& model() const override { return model_; }
  Evidence evidence() const override { return {.dual = &dual_}; }
  std::optional<Forecast> forecast() const override { return gaps_.forecast(); }

 private:
  // An accelerator wants each epoch to nearly solve its subproblem.
  static constexpr double accelerated_ratio = 0.4;
  // Below this many, fetching them costs more than it saves.
  static constexpr Index cached_coefficients = 300'000;
  // Of one feature: the processor follows a longer row by itself.
  static constexpr Index most_fetched = 32;
  static constexpr Index loss_stride = 64;  // one row in this many estimates the objective

  struct alignas(64) Worker {
    Model model;
    double loss = 0;  // over a few rows, whose weights add up to `weight`
    double weight = 0;
  };

  // One worker under a ridge needs no copy of the model.
  bool is_in_place(Index workers) const { return has_smooth_penalty_ && workers == 1; }

  void plan_rounds() {
    const auto entries = double(risk_.X.shape().entries + 10 * risk_.n());
    const auto model_size = double(risk_.p() + 1);
    const double affordable_rounds = entries / (16 * model_size);
    const Index workers = std::min(rows_.workers(risk_.context, 1, risk_.p() * risk_.k()),
                                   Index(1 + std::min(affordable_rounds / 2, entries / 1e6)));
    workers_.resize(workers);
    const double most_rounds = workers > 1 ? entries / 1e5 : has_smooth_penalty_ ? 1 : 200;
    rounds_ = Index(std::ceil(std::min(affordable_rounds, most_rounds) / double(workers)));
    for (Worker& worker : workers_)
      worker.model = is_in_place(workers) ? Model() : risk_.zero_model();
  }

  // The model has to be the one that the dual variables imply. The slopes of a non-smooth loss jump
  // too far to imply a good one, and there they start at zero.
  void start_from_slopes(const Model& start) {
    if (!risk_.loss.traits.smooth) {
      linear_ = risk_.zero_model();
      return;
    }
    Evaluation at;
    risk_.evaluate(start, at);
    dual_ = std::move(at.slopes);
    linear_ = std::move(at.gradient);
    linear_.all() *= -1;
  }

  void move_centre(const Model& centre) {
    if (kappa_.intercept == 0 && kappa_.coef.max() == 0) return;
    if (has_smooth_penalty_ && !is_stale_ && kappa_.coef.max() == 0) {
      const RowVector intercept = centre.intercept();  // `centre` may be the model
      model_.intercept() += intercept - centre_.intercept();
      centre_.intercept() = intercept;
      linear_ = Model();
      return;
    }
    if (has_smooth_penalty_ && !is_stale_) {
      linear_ = model_;
      step_.inverse.coef.divide(linear_.coef());
      linear_.intercept() *= kappa_.intercept;
    }
    is_stale_ = true;
    if (linear_.empty()) linear_ = risk_.zero_model();
    Model shift = centre_.empty() ? centre : centre - centre_;
    centre_ = centre;
    kappa_.scale(shift);
    linear_.all() += shift.all();
  }

  // The model that minimises the current lower bound.
  void minimise() {
    model_ = linear_;
    kappa_.argmin(penalty_, model_);
  }

  // Takes a step on each row that `order_` has dealt out. They are the fraction `share` of X.
  void visit_rows(double share, Index workers) {
    is_epoch_ = share == 1;
    const auto rounds = is_in_place(workers) ? 1 : Index(std::ceil(share * double(rounds_)));
    for (Index round = 0; round < rounds; ++round) {
      risk_.context.parallel(workers, [&](Index worker) {
        risk_.k() == 1 ? run_round<1>(worker, workers, round, rounds)
                       : run_round<0>(worker, workers, round, rounds);
      });
      if (!is_in_place(workers)) merge();
    }
    risk_.context.count_reads(share * double(risk_.X.shape().entries));
  }

  // Outputs is 1, or 0 for any number.
  template <Index Outputs>
  void run_round(Index index, Index workers, Index round, Index rounds) {
    const Index k = Outputs > 0 ? Outputs : risk_.k();
    const Samples& samples = risk_.samples;
    Worker& worker = workers_[index];
    Model& own = is_in_place(workers) ? model_ : worker.model = model_;
    const double* w = own.coef().data();
    SampleScratch sample(risk_);
    const auto sigma = double(workers);
    Index steps = 0;

    const bool is_epoch = is_epoch_;
    // A model too large for the cache is fetched a row ahead.
    const bool fetches = risk_.X.shape().sparse && risk_.p() * k > cached_coefficients;
    order_.for_each(risk_.context, index, round, rounds, [&](Index i, Index next) {
      if (fetches) {
        rows_.row(next, sample.buffer).for_each([&](Index j, double) {
          k == 1 ? simd::fetch<3>(w + j) : simd::prefetch(w + j * k, std::min(k, most_fetched));
        });
      }
      const double weight = samples.weights()[i];
      if (weight == 0) return;
      Line x = rows_.row(i, sample.buffer);
      x.is_alone = next != i + 1;
      sample.score<Outputs>(i, x, own);
      if (is_epoch && steps++ % loss_stride == 0) {
        risk_.loss.evaluate({sample.y, 1, k}, {sample.z, 1, k}, {sample.u, 1, k},
                            {sample.spare, 1, k});
        worker.loss += weight * ConstView(sample.u, 1, k).sum();
        worker.weight += weight;
      }
      const auto [gap, move] = step_.take<Outputs>(i, x, sample, sigma, &dual_(i, 0), own);
      gaps_[i] = gap;
      if (settles_) moves_[i] = move;
    });
  }

  void merge() {
    const Index k = risk_.k();
    const Index workers = std::ssize(workers_);
    const auto moved = [&](Index e) {
      double sum = 0;
      for (Worker& worker : workers_) sum += worker.model.all()[e] - model_.all()[e];
      return sum / double(workers);
    };
    risk_.context.for_blocks({0, risk_.p()}, 1 << 14, workers, [&](Range features, Index) {
      const Index first = features.begin * k;
      const Index size = features.size() * k;
      auto sum = workers_[0].model.all().segment(first, size);
      const auto old = model_.all().segment(first, size);
      sum -= double(workers) * old;
      for (Index other = 1; other < workers; ++other)
        sum += workers_[other].model.all().segment(first, size);
      sum *= 1 / double(workers);
      if (has_smooth_penalty_) {
        model_.all().segment(first, size) += sum;
        return;
      }
      step_.inverse.coef.divide({sum.data(), features.size(), k}, features.begin);
      linear_.all().segment(first, size) += sum;
    });
    for (Index c = 0; c < k && risk_.has_intercept; ++c) {
      const double move = moved(risk_.p() * k + c);
      has_smooth_penalty_ ? model_.intercept()[c] += move
                          : linear_.intercept()[c] += move * kappa_.intercept;
    }
    if (!has_smooth_penalty_) minimise();
  }

  // From the few rows whose loss the epoch has measured.
  double estimated_excess() const {
    double loss = 0;
    double weight = 1e-300;
    for (const Worker& worker : workers_) {
      loss += worker.loss;
      weight += worker.weight;
    }
    return loss / weight + penalty_.value(model_.coef());
  }

  const Risk& risk_;
  const Lines& rows_;
  double ratio_;
  const Penalty& penalty_;
  // Steps then move the model itself, and `linear_` lags.
  bool has_smooth_penalty_ = penalty_.is_smooth();
  Metric kappa_;
  DualStep step_;
  RowOrder order_;
  std::vector<Worker> workers_;
  Index rounds_ = 1;
  bool is_epoch_ = true;  // all rows are dealt
  bool is_stale_ = true;  // the model has yet to follow the centre
  Model model_;
  Model centre_;
  Model linear_;  // kappa centre - [X 1]' S dual
  Matrix dual_;
  RowGaps gaps_;
  // A smooth loss parts equal rows by itself, and another penalty costs p for each small cycle.
  bool settles_ = has_smooth_penalty_ && !risk_.loss.traits.smooth;
  Vector moves_;
};

}  // namespace fenchel::detail
