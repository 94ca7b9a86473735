// L-BFGS on a quadratic model plus a penalty, with each step kept to the piece on which the penalty
// is smooth (OWL-QN; Andrew and Gao 2007). On correlated columns it needs far fewer steps than
// coordinate descent needs cycles, and a step is one product, which all threads share.
#pragma once

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "fenchel/solvers/quadratic/quadratic_model.hpp"
#include "fenchel/solvers/quadratic/run_norms.hpp"

namespace fenchel::detail {

class OrthantDescent {
 public:
  static bool fits(const QuadraticModel& model) {
    constexpr std::size_t arrays = 2 * memory + 20;
    return 8 * arrays * double(model.point().all().size()) < model.room_for_products();
  }

  // It starts at the model's point, whose slopes these are.
  OrthantDescent(const QuadraticModel& model, const Terms& terms, const RunNorms& norms,
                 const Model& slopes)
      : model_(model),
        norms_(norms),
        features_(norms.empty() ? candidates(model, terms, slopes) : all_indices(model.features())),
        products_(model.products(features_)),
        point_(model.point().gather(features_)),
        slopes_(slopes.gather(features_).all()) {
    // One number for each coefficient, and then for each intercept.
    const auto spread = [&](const PerItem& by_feature, double of_intercept) {
      Model all = point_;
      for (Index a = 0; a < all.features(); ++a)
        all.coef().row(a).setConstant(by_feature[features_[a]]);
      all.intercept().setConstant(of_intercept);
      return Array(all.all());
    };
    const double reach = model.has_intercept() ? infinity : 0;
    l1_ = spread(terms.l1, 0);
    l2_ = spread(terms.l2, 0);
    lower_ = spread(terms.lower, -reach);
    upper_ = spread(terms.upper, reach);
    diagonal_ = l2_ + spread(model.metric().coef, model.curvature()[model.features()]);
  }

  // Until a cycle of coordinate descent would move by under `target`, or the budget is spent.
  // Returns the cost.
  double run(const Context& context, double target, double budget) {
    const double cost = products_.cost + overhead * double(slopes_.size());
    double spent = 0;
    for (; spent < budget; spent += cost) {
      context.poll();
      look_around();
      const double left = (steepest_.square() / diagonal_).sum();
      if (spent == 0) target = std::max(target, least_reduction * left);
      if (left <= target || !step()) break;
    }
    return spent;
  }

  Model result() const {
    Model whole = model_.point();
    point_.scatter_to(whole, features_);
    return whole;
  }

 private:
  using Array = Eigen::ArrayXd;
  struct Pair {
    Array step;
    Array change;  // of the slopes
  };

  static constexpr std::size_t memory = 10;
  // Of the squared slopes. The products may be in floats, whose rounding it must not chase.
  static constexpr double least_reduction = 1e-10;
  static constexpr double overhead = 40;  // of a step, for each coefficient
  static constexpr double near_l1 = 0.9;  // a slope of this share of its penalty may soon pass it
  // A step that has brought coefficients to an edge is taken whole, and leaves them there, unless
  // its best length is under this. Under a half it would lead uphill.
  static constexpr double least_whole = 0.7;

  // The features that are in use, or nearly so.
  static Indices candidates(const QuadraticModel& model, const Terms& terms, const Model& slopes) {
    Indices features = all_indices(model.features());
    std::erase_if(features, [&](Index j) {
      return model.point().coef().row(j).isZero(0) &&
             slopes.coef().row(j).cwiseAbs().maxCoeff() < near_l1 * terms.l1[j];
    });
    return features;
  }

  // Of formula(term, place), in a loop that vectorises.
  template <class Formula>
  Array each(Formula formula) const {
    Array all(slopes_.size());
    double* __restrict out = all.data();
    for (Index a = 0, size = all.size(); a < size; ++a)
      out[a] = formula(Term{l1_[a], l2_[a], lower_[a], upper_[a]}, a);
    return all;
  }

  void look_around() {
    from_ = point_.all();
    steepest_ = each([&](const Term& term, Index a) {
      return slopes_[a] + term.nearest_slope(from_[a], -slopes_[a]);
    });
    lowest_ = each([&](const Term& term, Index a) { return edge(term, a, 1, term.lower); });
    highest_ = each([&](const Term& term, Index a) { return 0 - edge(term, a, -1, -term.upper); });
    free_ = each([&](const Term&, Index a) {
      const double room = std::min(from_[a] - lowest_[a], highest_[a] - from_[a]);
      return room + std::abs(steepest_[a]) > 0 ? 1.0 : 0.0;
    });
    norms_.add_slopes(from_, steepest_, free_);
  }

  // The lower end of the piece that the steepest direction enters, for `sign` times a coefficient.
  double edge(const Term& term, Index a, double sign, double bound) const {
    const double downhill = -steepest_[a];
    const double side = sign * (from_[a] != 0 ? from_[a] : downhill);
    const double kink = term.l1 > 0 ? 0 : -infinity;
    return std::max(bound, side >= 0 ? kink : -infinity);
  }

  Array clipped(const Array& point) const {
    Array to = point.max(lowest_).min(highest_);
    norms_.clip(from_, steepest_, to);
    return to;
  }

  // False if not even the steepest direction leads down.
  bool step() {
    const Array aim = from_ + direction();
    const Array to = clipped(aim);
    Model move = point_;
    move.all() = to - from_;
    const double decrement = -(steepest_ * move.all()).sum();
    if (!(decrement > 0)) return !std::exchange(pairs_, {}).empty();

    const Array product = products_.times(move).all();
    Pair pair{move.all(), product + l2_ * move.all()};
    norms_.add_change_of_slopes(from_, to, pair.change);
    const double curvature = (pair.step * pair.change).sum();
    if (!(curvature > 0 && curvature < infinity)) return false;
    // The best length is known, so that on one piece the steps are those of conjugate gradients.
    const double length = decrement / curvature;
    const Array best = from_ + length * pair.step;
    const bool is_whole =
        (to != aim).any() ? length > least_whole : length > 1 && (clipped(best) != best).any();
    point_.all() = is_whole ? to : clipped(best);
    slopes_ += (is_whole ? 1 : length) * product;

    const Array change = free_ * pair.change;
    scale_ = curvature / (change * norms_.divided(from_, diagonal_, change)).sum();
    if (pairs_.size() == memory) pairs_.pop_front();
    pairs_.push_back(std::move(pair));
    return true;
  }

  // The two-loop recursion, on the coefficients that are free to move.
  Array direction() const {
    Array step = -steepest_;
    std::vector<double> inverses(pairs_.size());
    std::vector<double> shares(pairs_.size());
    for (Index i = std::ssize(pairs_) - 1; i >= 0; --i) {
      inverses[i] = inverse_or_zero((free_ * pairs_[i].step * pairs_[i].change).sum());
      shares[i] = inverses[i] * (pairs_[i].step * step).sum();
      step -= shares[i] * free_ * pairs_[i].change;
    }
    step = scale_ * norms_.divided(from_, diagonal_, step);
    for (Index i = 0; const Pair& pair : pairs_) {
      step += (shares[i] - inverses[i] * (pair.change * step).sum()) * free_ * pair.step;
      ++i;
    }
    return step;
  }

  const QuadraticModel& model_;
  const RunNorms& norms_;
  Indices features_;
  QuadraticModel::Products products_;
  Model point_;
  Array slopes_;  // of the quadratic model alone
  Array l1_;
  Array l2_;
  Array lower_;
  Array upper_;
  Array diagonal_;
  double scale_ = 0.5;  // the diagonal alone overshoots on correlated columns
  std::deque<Pair> pairs_;
  // At the start of a step: the point, its least subgradient, the ends of its piece, and 1 for what
  // is free to move.
  Array from_;
  Array steepest_;
  Array lowest_;
  Array highest_;
  Array free_;
};

}  // namespace fenchel::detail
