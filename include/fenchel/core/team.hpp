// The processes that share one fit. Each runs the same code on its own part of X, and they meet
// only here. Since all get the same bits back, all take the same branches.
#pragma once

#include <span>
#include <vector>

#include "fenchel/core/types.hpp"

namespace fenchel {

class Team {
 public:
  Team(Index rank, Index size) : rank(rank), size(size) {}
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  virtual ~Team() = default;

  // Replaces each value by its sum over the members.
  virtual void add_up(std::span<double> values) const = 0;
  // The values of all members, in the order of their ranks.
  virtual std::vector<double> join(std::span<const double> values) const = 0;

  const Index rank;
  const Index size;
};

// Sums over a team that may be null, which stands for one process alone.
template <class Array>
void add_up(const Team* team, Array&& values) {
  if (team && values.size() > 0) team->add_up({values.data(), std::size_t(values.size())});
}

inline double total(const Team* team, double value) {
  add_up(team, std::span(&value, 1));
  return value;
}

}  // namespace fenchel
