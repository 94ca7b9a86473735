// Outputs that share nothing but X, each fitted on its own, a few at a time in parallel. Each then
// has its own step lengths, working set and certificate, and stops when it is done.
#pragma once

#include <algorithm>
#include <atomic>
#include <iterator>
#include <utility>
#include <vector>

#include "fenchel/fit/robust_chain.hpp"

namespace fenchel::detail {

// The problem of one output.
class OneOutput {
 public:
  OneOutput(const Problem& all, Index output, Index threads)
      : context_(int(threads), [&all] { return all.risk.context.poll(), false; }),
        targets_(Vector::NullaryExpr(all.risk.held_rows(),
                                     [&](Index i) { return all.risk.samples.target(i, output); })),
        offsets_(Vector::NullaryExpr(all.risk.samples.has_offset() ? targets_.size() : 0,
                                     [&](Index i) { return all.risk.samples.offset(i, output); })),
        samples_(all.risk.samples, targets_, offsets_.size() > 0 ? Values(offsets_) : Values()),
        risk_(all.risk.with(context_, samples_)),
        problem{risk_, all.penalty} {}

 private:
  Context context_;
  Vector targets_;
  Vector offsets_;
  Samples samples_;
  Risk risk_;

 public:
  const Problem problem;
};

// The stages of the output that took the most epochs, after any that only other outputs reached.
// Each has the work of all outputs.
inline std::vector<StageReport> joint_stages(const std::vector<Log>& logs, const Log& longest) {
  std::vector<StageReport> joint = longest.stages;
  for (const Log& log : logs) {
    if (&log == &longest) continue;
    for (const StageReport& stage : log.stages) {
      auto same = std::ranges::find(joint, stage.solver, &StageReport::solver);
      if (same == joint.end()) same = joint.insert(joint.begin(), {stage.solver});
      same->work += stage.work;
    }
  }
  return joint;
}

// The epochs are those of the output that takes the most.
inline Outcome fit_each_output(Certifier& proofs, Log& log, Model model, bool is_warm) {
  const Problem& problem = proofs.problem;
  const Risk& risk = problem.risk;
  const Shape& shape = risk.X.shape();
  // Now, so that the workers only read them.
  risk.moments();
  risk.largest_factor();

  Options quiet;
  quiet.tol = log.options.tol;
  quiet.max_epochs = log.options.max_epochs;
  quiet.random_state = log.options.random_state;
  const auto affordable = Index(1 + MemoryGate::most_bytes / shape.spare_bytes());
  const Index workers = is_small_enough_to_split(shape)
                            ? std::min({risk.context.threads(), risk.k(), affordable})
                            : 1;
  std::vector<Outcome> outcomes(risk.k());
  std::vector<Log> logs(risk.k(), {.options = quiet, .epochs = log.epochs});
  std::atomic<Index> next = 0;
  MemoryGate gate;
  risk.context.parallel(workers, [&](Index) {
    for (Index c = next++; c < risk.k(); c = next++) {
      const OneOutput one(problem, c, workers > 1 ? 1 : risk.context.threads());
      const Baseline baseline = proofs.baseline.of_output(c);
      Certifier own(one.problem, baseline);
      own.lower_bound(0) = proofs.lower_bound(c);
      outcomes[c] = RobustChain(one.problem.risk, quiet, false, &gate)
                        .run(own, logs[c], model.of_output(c), is_warm);
      model.rows().col(c) = std::exchange(outcomes[c].model, {}).rows();
      proofs.lower_bound(c) = own.lower_bound(0);
    }
  });

  const Log& longest = *std::ranges::max_element(logs, {}, &Log::epochs);
  std::ranges::copy(joint_stages(logs, longest), std::back_inserter(log.stages));
  Outcome all{std::move(model), {}, Status::converged};
  std::vector<Bound> bounds;
  for (const Outcome& outcome : outcomes) {
    bounds.push_back(outcome.proof);
    if (all.status == Status::converged) all.status = outcome.status;
  }
  all.proof = {std::move(bounds), true};
  log.epochs = longest.epochs;
  if (log.report(all.model, all.proof) && all.status != Status::converged)
    all.status = Status::callback;
  return all;
}

}  // namespace fenchel::detail
