// Chooses a working set: the features in use, and those that most want to be.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "fenchel/risk/problem.hpp"

namespace fenchel::detail {

struct FeatureChoice {
  Indices features;         // ascending, and in whole blocks
  Index used = 0;           // blocks that are not zero
  bool is_complete = true;  // no block that wants to move was left out
};

// Whether a working set holds the wanted features, and not too many others.
inline bool still_serves(const Indices& set, const Indices& wanted) {
  return std::ranges::includes(set, wanted) && set.size() <= 2 * wanted.size() + 20;
}

// A block's claim is the length of its proximal gradient step. Up to `growth` times the
// blocks in use join, or `least` if that is more. A `stretch` of the gradient above 1 also brings
// in the blocks that are about to move.
inline FeatureChoice choose_features(const Problem& problem, const Model& model,
                                     const Model& gradient, const PerItem& curvature, double growth,
                                     double least, double stretch) {
  const Index p = problem.risk.p();
  const Index k = problem.risk.k();
  Matrix step(p, k);
  flat(step) = flat(model.coef());
  curvature.scale(view(step));
  flat(step) -= stretch * flat(gradient.coef());
  problem.penalty.argmin(view(step), curvature);

  const Groups* groups = problem.penalty.groups();
  FeatureChoice choice;
  const auto for_members = [&](Index block, auto visit) {
    if (!groups) return visit(block);
    for (const Index j : (*groups)[block]) visit(j);
  };
  const auto take = [&](Index j) { choice.features.push_back(std::int32_t(j)); };
  std::vector<std::pair<double, Index>> claims;
  const double* w = model.coef().data();
  for (Index block = 0; block < (groups ? std::ssize(*groups) : p); ++block) {
    if (k == 1 && !groups && w[block] == 0 && step(block) == 0) continue;
    bool is_used = false;
    double claim = 0;
    for_members(block, [&](Index j) {
      for (Index e = j * k; e < (j + 1) * k; ++e) {
        is_used |= w[e] != 0;
        claim += curvature[j] * step(e) * step(e);
      }
    });
    choice.used += is_used;
    if (is_used) for_members(block, take);
    if (!is_used && claim > 0) claims.emplace_back(-claim, block);
  }
  // A sparse solution has no more features than there are samples, so a larger set grows slowly.
  const auto used = double(choice.used);
  const double useful = std::max({1.3 * double(problem.risk.n()) - used, used / 2, 100.0});
  const auto room = Index(std::min(std::max(least, growth * used), useful));
  if (std::ssize(claims) > room) {
    std::ranges::nth_element(claims, claims.begin() + room);
    claims.resize(room);
    choice.is_complete = false;
  }
  for (const auto& claim : claims) for_members(claim.second, take);
  if (choice.features.empty())
    for_members(0, take);  // the intercept still needs a problem to live in
  std::ranges::sort(choice.features);
  return choice;
}

}  // namespace fenchel::detail
