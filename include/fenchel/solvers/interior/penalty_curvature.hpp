// The Hessian P of a penalty's barriers, on the row-major entries of W.
#pragma once

#include <vector>

#include "fenchel/solvers/interior/interior_set.hpp"

namespace fenchel::interior {

// A diagonal, and either links between neighbouring features or a spike on each of some runs.
struct PenaltyCurvature {
  Index outputs;
  Array diagonal;
  Array links = {};                   // entry e adds links[e] (w[e + outputs] - w[e])^2
  Spiked spikes = {};                 // its own diagonal is unused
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

  void add_spikes(const Spiked& some, const Array& w, Array& product) const {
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
  Spiked spikes;
};

}  // namespace fenchel::interior
