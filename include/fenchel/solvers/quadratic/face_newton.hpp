// The exact minimiser of a quadratic model and a separable penalty over the coefficients that are
// neither zero nor at a bound. It finishes in one go what correlated columns make slow.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "fenchel/penalties/terms.hpp"
#include "fenchel/solvers/quadratic/quadratic_model.hpp"

namespace fenchel::detail {

class FaceNewton {
 public:
  FaceNewton(const QuadraticModel& model, const Terms& terms) : model_(model) {
    const Index k = model.outputs();
    for (Index j = 0; j < model.features() + model.has_intercept(); ++j) {
      Term term = j < model.features() ? terms[j] : Term{0, 0, -infinity, infinity};
      for (Index c = 0; c < k; ++c) {
        const double w = model.point().rows()(j, c);
        if ((w == 0 && term.l1 > 0) || w == term.lower || w == term.upper) continue;
        positions_.push_back(j * k + c);
        // On the face the l1 term is linear, as far as zero.
        pieces_.push_back({std::copysign(term.l1, w), term.l2,
                           term.l1 > 0 && w > 0 ? std::max(term.lower, 0.0) : term.lower,
                           term.l1 > 0 && w < 0 ? std::min(term.upper, 0.0) : term.upper});
      }
    }
  }

  Index size() const { return std::ssize(positions_); }

  // Follows the Newton direction. A coefficient that reaches the edge of the face stays there, and
  // one more solve with the same factor gives the Newton direction of the rest.
  Model minimiser(const Context& context, const Model& slopes) const {
    Model point = model_.point();
    Symmetric system = model_.entries(context, positions_);
    Vector direction(size());
    for (Index a = 0; a < size(); ++a) {
      system(a, a) += pieces_[a].l2;
      direction[a] = -(slopes.all()[positions_[a]] + pieces_[a].l1 +
                       pieces_[a].l2 * point.all()[positions_[a]]);
    }
    const Cholesky factor(context, std::move(system), 1e-13);
    factor.solve({direction.data(), size(), 1});
    std::vector<std::pair<Index, Vector>> held;
    while (std::ssize(held) < std::min<Index>(size(), 20 + size() / 4)) {
      context.poll();
      const Index blocked = advance(point, direction);
      if (blocked < 0) break;
      Vector response = Vector::Unit(size(), blocked);
      factor.solve({response.data(), size(), 1});
      for (const auto& [earlier, other] : held) eliminate(response, earlier, other);
      if (!(response[blocked] > 0)) break;
      eliminate(direction, blocked, response);
      held.emplace_back(blocked, std::move(response));
    }
    return point;
  }

 private:
  static void eliminate(Vector& vector, Index at, const Vector& by) {
    vector -= vector[at] / by[at] * by;
    vector[at] = 0;
  }

  // Takes as much of `direction` as stays on the face, and leaves the rest in it. Returns the
  // coefficient that was in the way, or -1.
  Index advance(Model& point, Vector& direction) const {
    double length = 1;
    Index blocked = -1;
    const auto edge = [&](Index a) {
      return direction[a] > 0 ? pieces_[a].upper : pieces_[a].lower;
    };
    for (Index a = 0; a < size(); ++a) {
      const double room =
          direction[a] == 0 ? 1 : (edge(a) - point.all()[positions_[a]]) / direction[a];
      if (room < length) {
        length = room;
        blocked = a;
      }
    }
    for (Index a = 0; a < size(); ++a) {
      double& w = point.all()[positions_[a]];
      w = a == blocked ? edge(a) : pieces_[a].clip(w + length * direction[a]);
    }
    direction *= 1 - length;
    return blocked;
  }

  const QuadraticModel& model_;
  std::vector<Index> positions_;
  std::vector<Term> pieces_;
};

}  // namespace fenchel::detail
