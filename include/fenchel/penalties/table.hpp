// The penalties by name, and the arguments that each takes.
#pragma once

#include <array>
#include <cmath>
#include <memory>
#include <string_view>

#include "fenchel/penalties/ball.hpp"
#include "fenchel/penalties/fused.hpp"
#include "fenchel/penalties/group_norm.hpp"
#include "fenchel/penalties/row_norm.hpp"

namespace fenchel {

struct Strengths {
  double lambd = 0;
  double lambd2 = 0;
  double lambd3 = 0;
};

// A penalty's checked arguments, but for its strengths, which change along a path.
struct PenaltyShape {
  Index outputs = 1;
  PerItem factor = 1;
  PerItem unit = 1;  // a column's deviation under `standardize`
  PerItem lower = -infinity;
  PerItem upper = infinity;
  Groups groups;
  bool weighs_groups_by_size = false;

  Terms terms(double l1, double l2) const {
    return {factor.times(unit).times(l1), factor.times(unit).times(unit).times(l2), lower, upper};
  }
};

namespace make {

using Made = std::unique_ptr<Penalty>;

inline Made separable(const PenaltyShape& shape, double l1, double l2) {
  return std::make_unique<Penalty>(shape.terms(l1, l2));
}

inline Made fused(const PenaltyShape& shape, const Strengths& s) {
  if (s.lambd == 0) return separable(shape, s.lambd2, s.lambd3);
  return std::make_unique<Fused>(shape.terms(s.lambd2, s.lambd3), s.lambd);
}

template <bool ByMaximum>
Made rows(const PenaltyShape& shape, const Strengths& s) {
  if (s.lambd == 0 || shape.outputs == 1) return separable(shape, s.lambd + s.lambd2, s.lambd3);
  return std::make_unique<RowNorm>(shape.terms(s.lambd2, s.lambd3), shape.terms(s.lambd, 0).l1,
                                   ByMaximum);
}

inline Made groups(const PenaltyShape& shape, const Strengths& s) {
  if (s.lambd == 0) return separable(shape, s.lambd2, s.lambd3);
  std::vector<double> weights;
  for (const Indices& members : shape.groups) {
    double total = 0;
    for (const Index j : members) total += shape.factor[j];
    const auto size = double(members.size());
    weights.push_back(s.lambd * total / size * (shape.weighs_groups_by_size ? std::sqrt(size) : 1));
  }
  return std::make_unique<GroupNorm>(shape.terms(s.lambd2, s.lambd3), shape.groups, weights,
                                     shape.unit);
}

template <bool IsL1>
Made ball(const PenaltyShape& shape, const Strengths& s) {
  return std::make_unique<Ball>(shape.terms(0, 0), s.lambd, IsL1);
}

}  // namespace make

struct PenaltyEntry {
  std::string_view name;
  make::Made (*make)(const PenaltyShape&, const Strengths&);
  int strengths;  // how many of lambd, lambd2 and lambd3 it uses
  bool any_box = false;
  bool per_feature = true;  // takes penalty_factor and standardize
  bool is_constraint = false;
  bool needs_groups = false;
};

inline constexpr std::array penalty_table{
    PenaltyEntry{"none", [](auto& shape, auto&) { return make::separable(shape, 0, 0); }, 0, true},
    PenaltyEntry{"l2", [](auto& shape, auto& s) { return make::separable(shape, 0, s.lambd); }, 1,
                 true},
    PenaltyEntry{"l1", [](auto& shape, auto& s) { return make::separable(shape, s.lambd, 0); }, 1,
                 true},
    PenaltyEntry{"elastic-net",
                 [](auto& shape, auto& s) { return make::separable(shape, s.lambd, s.lambd2); }, 2,
                 true},
    PenaltyEntry{.name = "fused-lasso", .make = make::fused, .strengths = 3, .per_feature = false},
    PenaltyEntry{"l1l2", make::rows<false>, 3},
    PenaltyEntry{"l1linf", make::rows<true>, 3},
    PenaltyEntry{.name = "group-lasso", .make = make::groups, .strengths = 3, .needs_groups = true},
    PenaltyEntry{.name = "l1-ball",
                 .make = make::ball<true>,
                 .strengths = 1,
                 .per_feature = false,
                 .is_constraint = true},
    PenaltyEntry{.name = "l2-ball",
                 .make = make::ball<false>,
                 .strengths = 1,
                 .per_feature = false,
                 .is_constraint = true},
};

}  // namespace fenchel
