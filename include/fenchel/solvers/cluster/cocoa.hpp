// CoCoA+ (Ma et al. 2015), for an X that is split by rows. In a round each thread of each process
// improves its own dual variables against its own copy of the model, and one message of the size
// of the model adds up what all did.
//
// It maximises the dual of the risk plus the penalty plus a proximal term, by `DualStep`.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "fenchel/solvers/accelerators/inner_method.hpp"
#include "fenchel/solvers/accelerators/proximal_weights.hpp"
#include "fenchel/solvers/stochastic/dual_step.hpp"

namespace fenchel::detail {

class Cocoa final : public InnerMethod {
 public:
  Cocoa(const Problem& problem, const Model& start, const SolverSettings& settings)
      : risk_(problem.risk),
        penalty_(problem.penalty),
        comm_(*risk_.X.communicator()),
        local_epochs_(settings.option("local_epochs", 1)),
        kappa_(proximal_weights(problem, balanced_ratio(problem, settings.seed))),
        step_(problem, kappa_),
        model_(start),
        centre_(risk_.zero_model()),
        linear_(centre_),
        dual_(zeros(risk_.held_rows(), risk_.k())) {
    deal_rows(settings.seed);
    if (risk_.loss.traits.smooth && (flat(start.coef()) != 0).any()) {
      Evaluation at;
      risk_.evaluate(start, at);
      dual_ = std::move(at.slopes);
      linear_.all() = -at.gradient.all();
    }
    set_centre(start);
  }

  const Metric& weights() const override { return kappa_; }
  void set_centre(const Model& centre) final {
    Model shift = centre - std::exchange(centre_, centre);
    kappa_.scale(shift);
    linear_.all() += shift.all();
  }

  bool advance() override {
    minimise();
    risk_.context.parallel(std::ssize(workers_), [&](Index thread) { ascend(workers_[thread]); });
    Model& moved = workers_[0].model;
    moved.all() -= model_.all();
    for (Index thread = 1; thread < std::ssize(workers_); ++thread)
      moved.all() += workers_[thread].model.all() - model_.all();
    allreduce(&comm_, moved.all());
    step_.inverse.divide(moved);
    linear_.all() += moved.all() / partitions();
    minimise();
    risk_.context.count_reads(local_epochs_ * double(risk_.X.shape().entries));
    return true;
  }

  const Model& model() const override { return model_; }
  Evidence evidence() const override { return {.dual = &dual_}; }

 private:
  struct Part {
    const Lines* X;
    Range held;
  };
  struct Worker {
    Indices rows;
    Random random;
    Model model;
  };

  // A proximal term kappa leaves CoCoA+ about (largest curvature) / kappa rounds to a digit, and
  // the loop around it kappa / (least curvature). Their geometric mean balances the two; the least
  // is a guess. Returns it as the ratio that `proximal_weights` takes.
  static double balanced_ratio(const Problem& problem, std::uint64_t seed) {
    const Risk& risk = problem.risk;
    const Metric metric = column_metric(risk, false);
    const Vector inverse = metric.coef.inverse().all(risk.p());
    const double trace = std::max(risk.moments().squares().dot(inverse), 1.0);
    const double ridge = problem.penalty.terms.l2.all(risk.p()).dot(inverse);
    const double least = (0.05 * trace + ridge / working_curvature(risk)) / double(risk.p());
    const double kappa = std::sqrt(largest_eigenvalue(risk, metric, seed) * least) / 2;
    return std::min(trace / (double(risk.n()) * kappa), 4.0);
  }

  // The paper's sigma': each partition moves as if all did the same, so their sum is an ascent.
  double partitions() const { return double(comm_.size * std::ssize(workers_)); }

  void deal_rows(std::uint64_t seed) {
    const Context& context = risk_.context;
    risk_.X.for_parts([&](const Lines& X, Range held) {
      if (!X.shape().has(Order::rows))
        transposed_.push_back(reoriented(context, X, all_indices(X.rows()), all_indices(X.cols())));
      parts_.push_back({X.shape().has(Order::rows) ? &X : transposed_.back().get(), held});
    });
    // More partitions take more rounds, so a thread has to have much to do.
    const Index threads =
        std::clamp<Index>(risk_.X.shape().entries / comm_.size / 1'000'000, 1, context.threads());
    const Indices all = all_indices(risk_.held_rows());
    for (Index thread = 0; thread < threads; ++thread) {
      const Range own = Range{0, std::ssize(all)}.piece(thread, threads);
      workers_.push_back({{all.begin() + own.begin, all.begin() + own.end},
                          Random(Random(seed + comm_.rank * threads + thread)()),
                          {}});
    }
  }

  void minimise() {
    model_ = linear_;
    kappa_.argmin(penalty_, model_);
  }

  // Dual coordinate ascent on one partition's subproblem.
  void ascend(Worker& worker) {
    const Index count = std::ssize(worker.rows);
    worker.model = model_;
    SampleScratch sample(risk_);
    for (Index visit = 0; double(visit) < local_epochs_ * double(count); ++visit) {
      if (visit % count == 0) worker.random.shuffle(worker.rows);
      if (visit % 1024 == 0) risk_.context.poll();
      const Index i = worker.rows[visit % count];
      const Index coming = worker.rows[(visit + 2) % count];
      const Part& next = part_of(coming);
      next.X->prefetch_row(coming - next.held.begin, false);
      if (risk_.samples.weights()[i] == 0) continue;
      const Part& part = part_of(i);
      const Line x = part.X->row(i - part.held.begin, sample.buffer);
      sample.score(i, x, worker.model);
      step_.take(i, x, sample, partitions(), &dual_(i, 0), worker.model);
    }
  }

  const Part& part_of(Index row) const {
    return *std::ranges::upper_bound(parts_, row, {}, [](const Part& p) { return p.held.end; });
  }

  const Risk& risk_;
  const Penalty& penalty_;
  const Communicator& comm_;
  double local_epochs_;
  Metric kappa_;
  DualStep step_;
  std::vector<std::unique_ptr<Lines>> transposed_;
  std::vector<Part> parts_;
  std::vector<Worker> workers_;
  Model model_;
  Model centre_;
  Model linear_;  // kappa centre - [X 1]' S dual
  Matrix dual_;
};

}  // namespace fenchel::detail
