// The Hessian P of a penalty's barriers, on the row-major entries of W.
#pragma once

#include <vector>

#include "fenchel/core/types.hpp"

namespace fenchel::detail {

using Array = Eigen::ArrayXd;

inline auto part(Array& all, Range run) { return all.segment(run.begin, run.size()); }
inline auto part(const Array& all, Range run) { return all.segment(run.begin, run.size()); }

// A diagonal matrix, plus sign spike spike' on each run.
struct DiagonalPlusRankOne {
  Array diagonal;
  Array spike;
  double sign = 1;
  std::vector<Range> runs;

  Array times(const Array& x) const {
    Array product = diagonal * x;
    for (const Range run : runs)
      part(product, run) += sign * (part(spike, run) * part(x, run)).sum() * part(spike, run);
    return product;
  }

  // By the formula of Sherman and Morrison.
  DiagonalPlusRankOne inverse() const {
    DiagonalPlusRankOne result{1 / diagonal, runs.empty() ? Array() : Array(spike / diagonal),
                               -sign, runs};
    for (const Range run : runs) {
      const double pivot = 1 + sign * (part(spike, run) * part(result.spike, run)).sum();
      part(result.spike, run) /= std::sqrt(std::max(pivot, 10 * epsilon));
    }
    return result;
  }
};

// A diagonal, and either links between neighbouring features or a spike on each of some runs.
struct PenaltyCurvature {
  Index outputs;
  Array diagonal;
  Array links = {};                   // entry e adds links[e] (w[e + outputs] - w[e])^2
  DiagonalPlusRankOne spikes = {};    // its own diagonal is unused
  std::vector<Index> positions = {};  // of the spikes' entries

  Array times(const Array& w) const {
    Array product = diagonal * w;
    const Index size = links.size();
    const Array pull = links * (w.tail(size) - w.head(size));
    product.tail(size) += pull;
    product.head(size) -= pull;
    add_spikes(spikes, w, product);
    return product;
  }

  void add_spikes(const DiagonalPlusRankOne& some, const Array& w, Array& product) const {
    for (const Range run : some.runs) {
      double along = 0;
      for (Index e = run.begin; e < run.end; ++e) along += some.spike[e] * w[positions[e]];
      for (Index e = run.begin; e < run.end; ++e)
        product[positions[e]] += some.sign * along * some.spike[e];
    }
  }
};

// The inverse of P plus a positive diagonal, as C' diag(1 / pivots) C plus spikes. C carries a
// share of each entry on to the next feature.
struct PenaltyInverse {
  PenaltyInverse(const PenaltyCurvature& curvature, const Array& extra)
      : of(curvature), pivots(curvature.diagonal + extra), carried(curvature.links.size()) {
    for (Index e = 0; e < carried.size(); ++e) {  // in this order nothing cancels
      carried[e] = of.links[e] / (of.links[e] + pivots[e]);
      pivots[e + of.outputs] += carried[e] * pivots[e];
      pivots[e] += of.links[e];
    }
    spikes = of.spikes;
    spikes.diagonal = pivots(of.positions);
    spikes = spikes.inverse();
  }

  Array times(const Array& w) const {
    Array product = w;
    for (Index e = 0; e < carried.size(); ++e) product[e + of.outputs] += carried[e] * product[e];
    product /= pivots;
    for (Index e = carried.size() - 1; e >= 0; --e)
      product[e] += carried[e] * product[e + of.outputs];
    of.add_spikes(spikes, w, product);
    return product;
  }

  const PenaltyCurvature& of;
  Array pivots;
  Array carried;
  DiagonalPlusRankOne spikes;
};

}  // namespace fenchel::detail
