// A chain of solvers that outliers cannot blind: it works on winsorised targets where that helps,
// and proves the result for the targets as they are.
#pragma once

#include <memory>
#include <utility>

#include "fenchel/fit/solver_chain.hpp"
#include "fenchel/risk/winsorised.hpp"

namespace fenchel::detail {

class RobustChain {
 public:
  RobustChain(const Risk& risk, const Options& options, bool is_path, MemoryGate* gate = nullptr)
      : gate_(gate), plain_(risk, options, is_path, gate), winsorised_(Winsorised::of(risk)) {}

  // As `SolverChain::run`.
  Outcome run(Certifier& proofs, Log& log, Model start, bool is_warm, bool followed = false) {
    for (; winsorised_; winsorised_ = winsorised_->widened(), is_warm = false) {
      const Problem problem{winsorised_->risk(), proofs.problem.penalty};
      Baseline baseline = Baseline::fit(problem.risk, problem.penalty);
      baseline.dependences = proofs.baseline.dependences;
      Certifier own(problem, baseline);
      own.share_dual_points_with(proofs);
      Outcome outcome = SolverChain(problem.risk, log.options, false, gate_)
                            .run(own, log, std::move(start), is_warm, followed, &proofs);
      const bool was_stopped =
          outcome.status == Status::max_epochs || outcome.status == Status::callback;
      if (was_stopped || winsorised_->suits(outcome.model)) {
        const bool is_rounding = outcome.proof.is_rounding;
        outcome.proof = proofs.check(outcome.model, {}, Effort::quick);
        if (outcome.status == Status::converged && !(outcome.proof.relative_gap <= log.options.tol))
          outcome.status = is_rounding ? Status::rounding : Status::stalled;
        return outcome;
      }
      start = std::move(outcome.model);
    }
    return plain_.run(proofs, log, std::move(start), is_warm, followed);
  }

 private:
  MemoryGate* gate_;
  SolverChain plain_;
  std::unique_ptr<Winsorised> winsorised_;
};

}  // namespace fenchel::detail
