// Keeps fits that run side by side from all holding a large factor at once.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "fenchel/core/context.hpp"

namespace fenchel::detail {

class MemoryGate {
 public:
  static constexpr double most_bytes = 1e9;  // one fit may always pass

  // Waits until there is room for these bytes. A null gate lets everything through.
  class Pass {
   public:
    Pass(MemoryGate* gate, const Context& context, double bytes)
        : gate_(gate), bytes_(std::int64_t(bytes)) {
      while (gate_ && bytes_ > 0) {
        std::int64_t held = gate_->held_;
        const bool has_room = held == 0 || double(held + bytes_) <= most_bytes;
        if (has_room && gate_->held_.compare_exchange_strong(held, held + bytes_)) return;
        context.poll();
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    }
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;
    ~Pass() {
      if (gate_) gate_->held_ -= bytes_;
    }

   private:
    MemoryGate* gate_;
    std::int64_t bytes_;
  };

 private:
  std::atomic<std::int64_t> held_ = 0;
};

}  // namespace fenchel::detail
