// The processes that share one fit, as in MPI. Each runs the same code on its own part of X, and
// they meet only here. Since all get the same bits back, all take the same branches.
#pragma once

#include <span>
#include <vector>

#include "fenchel/core/types.hpp"

namespace fenchel {

class Communicator : public Interface {
 public:
  Communicator(Index rank, Index size) : rank(rank), size(size) {}

  // Replaces each value by its sum over the processes.
  virtual void allreduce(std::span<double> values) const = 0;
  // The values of all processes, in the order of their ranks.
  virtual std::vector<double> allgather(std::span<const double> values) const = 0;

  const Index rank;
  const Index size;
};

// In these three, a null communicator stands for one process alone.
template <class Array>
void allreduce(const Communicator* comm, Array&& values) {
  if (comm && values.size() > 0) comm->allreduce({values.data(), std::size_t(values.size())});
}

inline double total(const Communicator* comm, double value) {
  allreduce(comm, std::span(&value, 1));
  return value;
}

inline std::vector<double> allgather(const Communicator* comm, const std::vector<double>& values) {
  return comm ? comm->allgather(values) : values;
}

}  // namespace fenchel
