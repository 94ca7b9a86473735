// The threads of one fit, and its interruption. The library's only parallel loop is here.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "fenchel/core/errors.hpp"
#include "fenchel/core/types.hpp"

#ifdef _OPENMP
#include <omp.h>
#if __has_include(<dlfcn.h>) && !defined(_WIN32)
#include <dlfcn.h>
#include <pthread.h>
#endif
#endif

namespace fenchel {

struct Interrupted : std::runtime_error {
  Interrupted() : std::runtime_error("the fit was interrupted") {}
};

using Clock = std::chrono::steady_clock;

// What OpenMP's own pool of threads gets wrong. Each calling thread has a pool.
class ThreadPool {
 public:
  // False in a forked child that has inherited a pool without its threads.
  static bool is_usable() { return !is_lost; }

  // OpenMP ends the process if it cannot start a thread, so this tries first, and throws.
  static void require_room([[maybe_unused]] Index threads) {
#ifdef _OPENMP
    if (threads == 1 || omp_in_parallel()) return;
    if (threads > size && !can_start(threads - size)) {
      throw std::runtime_error("the system cannot start " + std::to_string(threads) +
                               " threads: ask for fewer, with n_threads or n_jobs");
    }
    size = threads;
#endif
  }

 private:
#ifdef _OPENMP
  static bool can_start(Index count) {
    std::vector<std::thread> started;
    started.reserve(count);
    std::mutex gate;
    std::unique_lock closed(gate);  // so that they all exist at once
    bool has_room = true;
    try {
      while (std::ssize(started) < count)
        started.emplace_back([&gate] { const std::scoped_lock passed(gate); });
    } catch (const std::exception&) {
      has_room = false;
    }
    closed.unlock();
    for (std::thread& thread : started) thread.join();
    return has_room;
  }

  static inline thread_local Index size = 1;
#endif

#if defined(_OPENMP) && __has_include(<dlfcn.h>) && !defined(_WIN32)
  // A routine of OpenMP 5, which the libgomp that an older torch brings lacks. It has to come from
  // the library that runs our loops, and a process may hold several.
  using Pause = int (*)(omp_pause_resource_t);
  static Pause find_pause() noexcept {
    void* pause = dlsym(RTLD_DEFAULT, "omp_pause_resource_all");
    Dl_info its;
    Dl_info ours;
    const bool is_ours = pause && dladdr(pause, &its) != 0 &&
                         dladdr(dlsym(RTLD_DEFAULT, "omp_get_max_threads"), &ours) != 0 &&
                         its.dli_fbase == ours.dli_fbase;
    return is_ours ? reinterpret_cast<Pause>(pause) : nullptr;
  }

  // libgomp's pool does not survive a fork: a child would wait for threads that it does not have.
  // Any library may have started the pool, so the watch begins as this one is loaded.
  static bool watch_forks() noexcept {
    static const Pause pause = find_pause();
    static thread_local bool is_released = false;
    const auto before = [] {
      is_released = !is_lost && pause && pause(omp_pause_soft) == 0;
      if (is_released) size = 1;
    };
    return pthread_atfork(before, nullptr, [] { is_lost = !is_released; }) == 0;
  }
  static inline const bool watches_forks = watch_forks();
#endif

  static inline thread_local bool is_lost = false;
};

class Context {
 public:
  // 0 threads means all that OpenMP allows. `interrupted` only ever runs on the calling thread.
  explicit Context(int threads = 0, std::function<bool()> interrupted = {})
      : interrupted_(std::move(interrupted)) {
    require(threads >= 0, "n_threads must not be negative, but it is ", threads);
#ifdef _OPENMP
    threads_ = threads > 0 ? std::min(threads, max_threads) : omp_get_max_threads();
#endif
  }

  Index threads() const { return threads_; }

  // How many workers a job of about `cost` multiply-adds can keep busy.
  Index workers_for(double cost) const {
    return static_cast<Index>(std::clamp(cost / 5e4, 1.0, static_cast<double>(threads_)));
  }

  // The same threads and interruption, for work whose reads are not to be counted.
  Context aside() const {
    return Context(int(threads_), [this] { return poll(), false; });
  }

  // A running count of the entries of X that products and stochastic steps have read.
  void count_reads(double entries) const { reads_ += entries; }
  double reads() const { return reads_; }
  // And of the other work, in the units of matrix/costs.hpp.
  void count_work(double cost) const { work_ += cost; }
  double work() const { return work_; }

  // Throws Interrupted if the caller has asked to stop. Cheap enough for every block of work.
  void poll() const {
    if (!interrupted_) return;
    if (std::this_thread::get_id() == owner_ && Clock::now() >= next_poll_) {
      try {
        if (interrupted_()) stopping_ = true;
      } catch (...) {
        stopping_ =
            true;  // the other workers stop too, and the first worker's error is the one seen
        throw;
      }
      next_poll_ = Clock::now() + poll_interval;
    }
    if (stopping_) throw Interrupted();
  }

  // Runs job(0) to job(workers - 1) at once. Work is tied to the worker's number and not to a
  // thread, so results do not depend on scheduling.
  void parallel(Index workers, const std::function<void(Index)>& job) const {
    thread_local Clock::time_point serial_until;
    const auto start = workers == 1 ? Clock::time_point::min() : Clock::now();
    if (start <= serial_until || !ThreadPool::is_usable()) {
      for (Index worker = 0; worker < workers; ++worker) job(worker);
      return;
    }
    ThreadPool::require_room(threads_);
    std::vector<std::exception_ptr> errors(workers);
    std::atomic<Clock::rep> worked = 0;
#ifdef _OPENMP
#pragma omp parallel for schedule(static, 1) num_threads(static_cast<int>(threads_))
#endif
    for (Index worker = 0; worker < workers; ++worker) {
      const auto began = Clock::now();
      try {
        job(worker);
      } catch (...) {
        errors[worker] = std::current_exception();
      }
      worked += (Clock::now() - began).count();
    }
    // On a busy machine a thread may wait a whole time slice for a core, and all the others with
    // it. If that made the loop slower than one thread would have been, one thread goes on for a
    // while.
    const auto lost = Clock::now() - start - Clock::duration(worked);
    if (lost > std::chrono::milliseconds(1))
      serial_until = Clock::now() + 10 * std::min<Clock::duration>(lost, poll_interval);
    for (const auto& error : errors) {
      if (error) std::rethrow_exception(error);
    }
  }

  // Splits `all` among `workers`, each of which goes through its share `step` items at a time.
  void for_blocks(Range all, Index step, Index workers,
                  const std::function<void(Range, Index worker)>& job) const {
    parallel(workers, [&](Index worker) {
      const Range share = all.piece(worker, workers);
      for (Index begin = share.begin, count = 0; begin < share.end; begin += step, ++count) {
        if (count % 4 == 0) poll();
        job({begin, std::min(begin + step, share.end)}, worker);
      }
    });
  }

 private:
  static constexpr int max_threads = 256;
  static constexpr std::chrono::milliseconds poll_interval{50};

  Index threads_ = 1;
  std::function<bool()> interrupted_;
  std::thread::id owner_ = std::this_thread::get_id();
  mutable Clock::time_point next_poll_ = Clock::now() + poll_interval;
  mutable double reads_ = 0;
  mutable double work_ = 0;
  mutable std::atomic<bool> stopping_ = false;
};

}  // namespace fenchel
