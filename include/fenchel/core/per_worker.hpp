// A sum that each worker of a parallel loop keeps for itself.
#pragma once

#include <utility>
#include <vector>

#include "fenchel/core/types.hpp"

namespace fenchel {

template <class T>
class PerWorker {
 public:
  // Each starts as zero().
  template <class Zero>
  PerWorker(Index workers, Zero zero) {
    slots_.reserve(workers);
    while (std::ssize(slots_) < workers) slots_.push_back({zero()});
  }

  T& operator[](Index worker) { return slots_[worker].value; }

  // In the order of the workers, so that it repeats bit for bit. It uses the parts up.
  T total() {
    for (std::size_t worker = 1; worker < slots_.size(); ++worker)
      slots_[0].value += slots_[worker].value;
    return std::move(slots_[0].value);
  }

 private:
  struct alignas(64) Slot {  // no two workers write to one cache line
    T value;
  };
  std::vector<Slot> slots_;
};

}  // namespace fenchel
