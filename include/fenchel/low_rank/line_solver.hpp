// Improves the factor of one row or column, with the other factor fixed. Each worker has its own.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <utility>

#include "fenchel/low_rank/biases.hpp"
#include "fenchel/low_rank/newton_step.hpp"

namespace fenchel::low_rank {

struct StepRule {
  const Loss& loss;  // smooth
  Term term;
  double relaxation = 1;            // the multiple of Newton's step to try first
  const Vector* squares = nullptr;  // if given, a rough step will do: see NewtonStep
};

class LineSolver {
 public:
  LineSolver(const Context& context, Index rank)
      : rank_(rank),
        design_(context, rank),
        newton_(rank),
        gradient_(padded(rank)),
        trial_(padded(rank)) {}

  // The targets start as the line's entries.
  void load(const Lines& lines, Index i, const Matrix& fixed) {
    line_ = lines.stored_line(i, buffer_);
    targets_ = line_.values;
    has_offsets_ = false;
    design_.gather(line_, fixed);
    // In whole cache lines, so that the order of a sum does not depend on the lines before.
    if (work_.cols() < size() + LineDesign::spare)
      work_.resize(arrays, (2 * size() + LineDesign::spare + 7) / 8 * 8);
  }

  // Makes them a part of each score of the loaded line, which is the i-th of `side`.
  void add(const Biases& biases, Order side, Index i) {
    has_offsets_ = biases.given();
    if (!has_offsets_) return;
    const double own = biases.mean + biases.effects[side][i];
    const double* across = biases.effects[other(side)].data();
    double* offsets = array(offset).data();
    for (Index e = 0; e < size(); ++e) offsets[e] = own + across[places()[e]];
  }

  Index size() const { return line_.size; }
  ConstView entries() const { return {line_.values, size(), 1}; }
  const std::int32_t* places() const { return line_.indices; }
  // These are of the last call of `evaluate`, or of `improve` if the loss is not quadratic.
  ConstView scores() { return read(array(score)); }
  ConstView slopes() { return read(array(slope)); }

  // Moves the targets by `width` times the multipliers, as in an augmented Lagrangian.
  void shift(const double* multipliers, double width) {
    flat(array(shifted)) = flat(entries()) - width * flat(ConstView(multipliers, size(), 1));
    targets_ = array(shifted).data();
  }

  // The summed loss at x.
  double evaluate(const Loss& loss, const double* x) {
    design_.multiply(x, array(score).data());
    if (has_offsets_) flat(array(score)) += flat(array(offset));
    return evaluate_scores(loss);
  }

  // The summed loss of the last scores on the entries themselves.
  double unshifted(const Loss& loss) {
    loss.evaluate(entries(), scores(), array(term), array(curvature));
    return flat(array(term)).sum();
  }

  // How far the last slopes, of a rounded loss, are from being slopes of `nonsmooth` itself.
  double nonsmooth_gap(const Loss& nonsmooth) {
    nonsmooth.fenchel_young(entries(), scores(), slopes(), array(term));
    return flat(array(term)).sum();
  }

  struct Outcome {
    double loss;
    bool moved;
  };

  // One proximal Newton step, which is taken only as far as it lowers the loss plus the penalty.
  Outcome improve(const StepRule& rule, double* x) {
    if (size() == 0) {
      std::fill_n(x, rank_, 0.0);
      return {0, false};
    }
    const double loss = evaluate(rule.loss, x);
    const bool is_rough = find_step(rule, x);
    const Vector& step = newton_.step;
    double penalty = 0;
    double promise = 0;
    for (Index c = 0; c < rank_; ++c) {
      penalty += rule.term.value(x[c]);
      promise -= (gradient_[c] + rule.term.l2 * (x[c] + step[c] / 2)) * step[c] +
                 rule.term.l1 * (std::abs(x[c] + step[c]) - std::abs(x[c]));
    }
    const double value = loss + penalty;
    if (!(promise > epsilon * value)) return {loss, false};
    if (is_rough && rule.loss.traits.quadratic && promise < loss / 4) {
      return {take_whole(rule, x, value, promise), true};
    }
    for (double length = rule.relaxation; length * promise > epsilon * value && length > 1e-12;) {
      const double trial_penalty = place_trial(rule.term, x, length);
      const double trial_loss = evaluate(rule.loss, trial_.data());
      const double gain = value - (trial_loss + trial_penalty);
      if (gain > 0.01 * length * promise) {
        std::copy_n(trial_.data(), rank_, x);
        return {trial_loss, true};
      }
      const double parabola = length * promise / (2 * (length * promise - gain));
      length = length > 1 ? 1 : length * (parabola > 0.1 ? parabola : 0.1);
    }
    return {evaluate(rule.loss, x), false};
  }

  // The same for the line's own effect, under this ridge. Returns whether it has moved.
  bool improve_effect(const StepRule& rule, double ridge, const double* x, double& effect) {
    if (size() == 0) return std::exchange(effect, 0) != 0;
    const double value = evaluate(rule.loss, x) + ridge / 2 * effect * effect;
    const double gradient = flat(slopes()).sum() + ridge * effect;
    auto stiffness = double(size());
    if (!rule.loss.traits.quadratic) {
      rule.loss.model_curvature({targets_, size(), 1}, scores(), slopes(), array(curvature));
      stiffness = flat(array(curvature)).sum();
    }
    double tried = 0;
    for (double step = -rule.relaxation * gradient / (stiffness + ridge);
         -step * gradient > epsilon * value; step /= 4) {
      if (!rule.loss.traits.quadratic) {
        flat(array(score)) += step - std::exchange(tried, step);
        const double penalty = ridge / 2 * (effect + step) * (effect + step);
        if (!(evaluate_scores(rule.loss) + penalty < value + 0.01 * step * gradient)) continue;
      }
      effect += step;
      flat(array(offset)) += step;
      return true;
    }
    return false;
  }

 private:
  // NOLINTNEXTLINE(performance-enum-size)
  enum Array : Index { score, slope, term, curvature, shifted, offset, arrays };

  View array(Array which) { return {work_.data() + which * work_.cols(), size(), 1}; }

  double evaluate_scores(const Loss& loss) {
    loss.evaluate({targets_, size(), 1}, scores(), array(term), array(slope));
    return flat(array(term)).sum();
  }

  // Returns whether it came from conjugate gradients.
  bool find_step(const StepRule& rule, const double* x) {
    design_.multiply_transposed(slopes().data(), gradient_.data());
    newton_.gradient = gradient_;
    const bool is_weighted = !rule.loss.traits.quadratic;
    if (is_weighted) {
      rule.loss.model_curvature({targets_, size(), 1}, scores(), slopes(), array(curvature));
    }
    const LineModel model{design_, is_weighted ? array(curvature).data() : nullptr, rule.term, x};
    const bool is_ridge = Objective::is_ridge(rule.term);
    const bool is_rough = is_ridge && rule.squares && rank_ > (is_weighted ? 12 : 8);
    if (is_rough) {
      newton_.by_conjugate_gradients(model, *rule.squares);
    } else if (is_ridge) {
      newton_.by_elimination(model);
    } else {
      newton_.by_coordinates(model, rule.squares ? 1e-3 : 1e-12);
    }
    return is_rough;
  }

  // A step of conjugate gradients is the best along its line, so on a quadratic the new loss
  // follows without another product. That would cancel if little of the loss were left.
  double take_whole(const StepRule& rule, double* x, double value, double promise) {
    const double length = rule.relaxation;
    const double dHd = promise + rule.term.l2 / 2 * newton_.step.squaredNorm();
    const double penalty = place_trial(rule.term, x, length);
    std::copy_n(trial_.data(), rank_, x);
    return value - length * (1 - length / 2) * dHd - penalty;
  }

  // Returns the penalty there. Going beyond the step changes neither its zeros nor its signs.
  double place_trial(const Term& term, const double* x, double length) {
    const bool keeps_signs = length > 1 && !Objective::is_ridge(term);
    double penalty = 0;
    trial_.setZero();
    for (Index c = 0; c < rank_; ++c) {
      const double entry = x[c] + length * newton_.step[c];
      if (!keeps_signs || entry * (x[c] + newton_.step[c]) > 0) trial_[c] = term.clip(entry);
      penalty += term.value(trial_[c]);
    }
    return penalty;
  }

  Index rank_;
  LineBuffer buffer_;
  Line line_;
  const double* targets_ = nullptr;
  bool has_offsets_ = false;
  LineDesign design_;
  NewtonStep newton_;
  Vector gradient_;
  Vector trial_;
  Matrix work_;
};

// The sum of job(solver, i) over the lines, each loaded against the factor `fixed`. Lines go to
// whichever worker is free, but are added up in order, so the thread count changes nothing.
inline double sum_over_lines(const Context& context, const Lines& lines, const Matrix& fixed,
                             Index rank, const std::function<double(LineSolver&, Index)>& job) {
  const Index count = lines.shape().lines();
  const double cost = double(lines.shape().entries + 20 * count) * double(20 + 4 * rank);
  const auto pieces = static_cast<Index>(std::clamp(cost / 2e5, 1.0, double(count) + 1));
  Vector sums(pieces);  // aligned, since the order of a vectorised sum depends on its address
  std::atomic<Index> next = 0;
  context.parallel(std::min(context.threads(), pieces), [&](Index) {
    LineSolver solver(context, rank);
    for (Index piece = next++; piece < pieces; piece = next++) {
      context.poll();
      const Range share = lines.share(piece, pieces);
      double sum = 0;
      for (Index i = share.begin; i < share.end; ++i) {
        if (i % 64 == 63) context.poll();
        solver.load(lines, i, fixed);
        sum += job(solver, i);
      }
      sums[piece] = sum;
    }
  });
  return sums.sum();
}

}  // namespace fenchel::low_rank
