// Minimises f(x_1, ..., x_b) + the sum of penalty_i(x_i), a block at a time. With one step of
// `gradient` for each block this is PALM (Bolte, Sabach and Teboulle 2014).
#pragma once

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "fenchel/optimize/minimize.hpp"

namespace fenchel::optimize {

using Blocks = std::vector<Matrix>;

// f as a function of block `which`, with the others held as they are in `blocks`.
using Restriction = std::function<Function(const Blocks& blocks, Index which)>;

struct AlternateSettings {
  std::vector<Settings> blocks;  // for the visits to each; max_iter is the steps of one visit
  Index max_iter = 10000;        // cycles through all the blocks
  std::function<bool(const Blocks&, double value)> callback;  // after each cycle; true stops
};

struct BlockMinimum : Summary {
  Blocks x;
};

namespace detail {

// Visits each block once. A point that no visit moves is stationary, or else beyond improving.
inline Ending cycle(const Restriction& restricted, std::vector<Settings>& blocks,
                    BlockMinimum& state) {
  bool has_moved = false;
  bool is_stationary = true;
  double earlier_penalties = 0;
  state.residual = 0;
  for (Index b = 0; b < std::ssize(blocks); ++b) {
    Minimum visit = minimize(restricted(state.x, b), read(state.x[b]), blocks[b]);
    has_moved |= visit.iterations > 0;
    is_stationary &= visit.ending == Ending::converged;
    // A search that failed, or had nothing to measure, has learnt nothing of the curvature.
    if (visit.iterations > 0) blocks[b].lipschitz = visit.lipschitz;
    state.x[b] = std::move(visit.x);
    state.add_calls(visit);
    state.residual = std::max(state.residual, visit.residual);
    state.value = visit.value + earlier_penalties;
    if (blocks[b].penalty) earlier_penalties += blocks[b].penalty->value(read(state.x[b]));
  }
  if (has_moved) return Ending::max_iter;
  return is_stationary ? Ending::converged : Ending::stalled;
}

}  // namespace detail

inline BlockMinimum alternate(const Restriction& restricted, Blocks x0,
                              AlternateSettings settings) {
  require(!x0.empty() && x0.size() == settings.blocks.size(), "there are ", x0.size(),
          " blocks, and settings for ", settings.blocks.size());
  require(settings.max_iter > 0, "max_iter must be positive, but it is ", settings.max_iter);
  for (std::size_t b = 0; b < x0.size(); ++b) {
    const Settings& block = settings.blocks[b];
    require(check(block).needs_smoothness, "method '", block.method, "' cannot serve a block");
    require_finite("x0", std::span(x0[b].data(), x0[b].size()));
    if (block.penalty) block.penalty->make_feasible(view(x0[b]));
  }
  BlockMinimum state;
  state.x = std::move(x0);
  StallWatch watch(settings.blocks[0].precision);
  while (state.ending == Ending::max_iter && state.iterations < settings.max_iter) {
    state.ending = detail::cycle(restricted, settings.blocks, state);
    if (state.ending != Ending::max_iter) break;
    ++state.iterations;
    if (settings.callback && settings.callback(state.x, state.value)) {
      state.ending = Ending::callback;
    } else if (watch.has_stalled(state.iterations, state.value, state.residual)) {
      state.ending = Ending::stalled;
    }
  }
  return state;
}

}  // namespace fenchel::optimize
