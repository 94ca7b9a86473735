// What a penalty adds to its separable terms, spelt out for a solver that needs its geometry.
#pragma once

#include <cstdint>
#include <vector>

#include "fenchel/core/types.hpp"

namespace fenchel {

// Disjoint runs of coefficients, each with a norm of the same kind.
struct Structure {
  enum class Kind : std::uint8_t { none, variation, euclidean, maximum, l2_ball, l1_ball };

  Kind kind = Kind::none;
  std::vector<Index> positions = {};  // in the row-major W, run after run
  std::vector<double> units = {};     // by which each is multiplied
  std::vector<Range> runs = {};
  std::vector<double> weights = {};  // of each run's norm, or its radius

  bool is_round() const { return kind == Kind::euclidean || kind == Kind::l2_ball; }

  void add(Index position, double unit = 1) {
    positions.push_back(position);
    units.push_back(unit);
  }
  void end_run(double weight) {
    runs.push_back({runs.empty() ? 0 : runs.back().end, std::ssize(positions)});
    weights.push_back(weight);
  }

  static Structure of_columns(Kind kind, Index features, Index outputs, double weight) {
    Structure structure{kind};
    for (Index c = 0; c < outputs; ++c) {
      for (Index j = 0; j < features; ++j) structure.add(j * outputs + c);
      structure.end_run(weight);
    }
    return structure;
  }
};

}  // namespace fenchel
