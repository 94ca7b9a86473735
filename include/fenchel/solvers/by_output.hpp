// Outputs that share nothing but X, each solved on its own, a few at a time in parallel. Each then
// has its own step lengths and working set, and stops when it is done.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <memory>
#include <utility>

#include "fenchel/curvature/costs.hpp"
#include "fenchel/solvers/solver.hpp"

namespace fenchel {

// The problem of one output, on one thread.
class OneOutput {
 public:
  OneOutput(const Problem& all, Index output)
      : context_(1, [&all] { return all.risk.context.poll(), false; }),
        targets_(all.risk.n()),
        offsets_(all.risk.samples.has_offset() ? all.risk.n() : 0),
        samples_(all.risk.samples, output, targets_, offsets_),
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

class ByOutput : public Solver {
 public:
  // The budget and the bytes of the leg are for each output.
  ByOutput(const Problem& problem, Model start, SolverSettings settings, MakeSolver make,
           const Leg& leg)
      : problem_(problem),
        settings_(std::move(settings)),
        make_(make),
        budget_(leg.budget),
        bytes_each_(std::max(leg.bytes, problem.risk.X.shape().spare_bytes())),
        model_(std::move(start)),
        dual_(zeros(problem.risk.n(), problem.risk.k())) {
    settings_.is_path = false;
    // Now, so that the workers only read them.
    problem.risk.moments();
    if (problem.risk.X.shape().sparse) problem.risk.line_squares();
  }

  // Takes every output to the end. If the certificate asks for more, the next call aims lower.
  bool advance() override {
    const Context& context = problem_.risk.context;
    std::atomic<Index> next = 0;
    std::atomic<double> reads = 0;
    std::atomic<double> work = 0;
    const auto affordable = Index(1 + most_bytes / bytes_each_);
    context.parallel(std::min({context.threads(), model_.outputs(), affordable}), [&](Index) {
      for (Index output = next++; output < model_.outputs(); output = next++)
        solve(output, reads, work);
    });
    context.count_work(work);
    context.count_reads(reads);
    settings_.tol /= 100;
    return ++rounds_ < 5 && !is_over_budget_;
  }

  const Model& model() const override { return model_; }
  Evidence evidence() const override {
    return {.dual = rounds_ > 0 ? &dual_ : nullptr, .wants_pins = wants_pins_};
  }
  std::optional<Forecast> forecast() const override { return Forecast{0, 1}; }

 private:
  static constexpr double most_bytes = 1e9;  // of all the workers together

  // Adds whole numbers to the counts, so that their sums have no order.
  void solve(Index output, std::atomic<double>& reads, std::atomic<double>& work) {
    const OneOutput one(problem_, output);
    const Risk& risk = one.problem.risk;
    Model start(model_.features(), 1);
    start.rows() = model_.rows().col(output);
    const auto solver = make_(one.problem, start, settings_);
    double least_scale = 0;
    for (int step = 0; step < 2000 && solver->advance(); ++step) {
      const Forecast guess = solver->forecast().value_or(Forecast{0, 0});
      if (step == 0) least_scale = 1e-6 * guess.excess;
      if (std::min(guess.gap, guess.excess) <=
          0.3 * settings_.tol * std::max(guess.excess, least_scale))
        break;
      if (cost::so_far(risk.context, risk.X.shape(), 1) > budget_) {
        is_over_budget_ = true;
        break;
      }
    }
    model_.rows().col(output) = solver->model().rows();
    const Evidence evidence = solver->evidence();
    if (evidence.wants_pins) wants_pins_ = true;
    Evaluation at;
    if (!evidence.dual && !evidence.evaluation) risk.evaluate(solver->model(), at);
    dual_.col(output) =
        evidence.dual ? *evidence.dual : (evidence.evaluation ? *evidence.evaluation : at).slopes;
    // An output that is fitted exactly has only noise for a dual point, and zero proves more.
    if (const auto guess = solver->forecast();
        guess && guess->excess > 0 && guess->excess <= std::max(guess->gap, 1e-200))
      dual_.col(output).setZero();
    reads += std::ceil(risk.context.reads());
    work += std::ceil(risk.context.work());
  }

  Problem problem_;
  SolverSettings settings_;
  MakeSolver make_;
  double budget_;
  double bytes_each_;
  Model model_;
  Matrix dual_;
  int rounds_ = 0;
  std::atomic<bool> wants_pins_ = false;
  std::atomic<bool> is_over_budget_ = false;
};

}  // namespace fenchel
