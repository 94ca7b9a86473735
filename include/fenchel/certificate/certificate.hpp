// What is proved of one model.
#pragma once

#include <utility>
#include <vector>

#include "fenchel/core/types.hpp"

namespace fenchel {

// Of a whole problem, or of one output where the outputs are separate.
struct Bound {
  double objective = infinity;
  double gap = infinity;
  double relative_gap = infinity;
  double excess = infinity;    // the objective less the loss's floor
  double scale = 0;            // of the relative gap
  double computed = infinity;  // the gap before any allowance for rounding
  double allowance = 0;        // for rounding in the objective
  double dual_size = 0;        // the root mean square of the dual point
  bool is_rounding = false;    // no more work can make the gap much smaller
  bool is_at_floor = false;    // the objective is next to the least that the loss can be
};

// The sums over its parts.
struct Certificate : Bound {
  std::vector<Bound> parts;  // one for each separate output, or one in all
  bool is_fresh = false;     // the model's own dual point was tried, and not only earlier ones

  Certificate() = default;
  Certificate(std::vector<Bound> bounds, bool is_fresh)
      : Bound(bounds[0]), parts(std::move(bounds)), is_fresh(is_fresh) {
    for (const Bound& part : std::span(parts).subspan(1)) {
      objective += part.objective;
      gap += part.gap;
      scale += part.scale;
      excess += part.excess;
      computed += part.computed;
      allowance += part.allowance;
      is_rounding &= part.is_rounding;
      is_at_floor |= part.is_at_floor;
    }
    if (parts.size() == 1) return;
    relative_gap = 0;
    for (const Bound& part : parts) relative_gap += part.relative_gap > 0 ? part.gap / scale : 0;
  }
};

}  // namespace fenchel
