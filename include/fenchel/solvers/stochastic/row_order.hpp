// The order in which a stochastic solver visits the rows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "fenchel/core/random.hpp"
#include "fenchel/matrix/local/views.hpp"

namespace fenchel::detail {

// Shuffles short runs of neighbouring rows, which memory delivers far faster than single rows.
// Where the rows' norms differ much, it shuffles single rows and visits the large ones more often.
class RowOrder {
 public:
  // `importance` is positive, one number per row; `most_run` caps the rows in a run.
  RowOrder(const Lines& X, const Vector& importance, std::uint64_t seed, Index most_run)
      : X_(X), random_(seed) {
    const double mean = importance.mean();
    const double mean_square = importance.squaredNorm() / double(X.rows());
    if (mean_square > 1.5 * mean * mean || importance.maxCoeff() > 10 * mean) {
      visits_ = 0.5 + importance.array() * (0.5 / mean);
    } else {
      const double row_bytes = 1 + X.shape().bytes() / double(X.rows());
      most_run_ = std::min(8 + Index(64e3 / row_bytes), most_run);
    }
  }

  // The expected number of visits to a row in an epoch.
  double visits(Index row) const { return visits_.size() == 0 ? 1 : visits_[row]; }

  // Deals all rows out for a new epoch. No row goes to two workers.
  void deal(Index workers) {
    deal(workers, all_indices(X_.rows()));
    if (visits_.size() == 0) return;
    for (Indices& hand : hands_) {
      Indices repeated;
      for (const auto row : hand)
        repeated.insert(repeated.end(), Index(visits_[row] + random_.uniform()), row);
      random_.shuffle(repeated);
      hand = std::move(repeated);
    }
  }

  // Deals these ascending rows, once each.
  void deal(Index workers, const Indices& rows) {
    const Index count = std::ssize(rows);
    const Index length = std::clamp<Index>(count / 2000, 1, most_run_);

    Indices runs = all_indices((count + length - 1) / length);
    random_.shuffle(runs);
    hands_.resize(workers);
    for (Index worker = 0; worker < workers; ++worker) {
      const Range share = Range{0, std::ssize(runs)}.piece(worker, workers);
      hands_[worker].clear();
      for (Index r = share.begin; r < share.end; ++r) {
        const auto first = rows.begin() + runs[r] * length;
        hands_[worker].insert(hands_[worker].end(), first,
                              first + std::min(length, rows.end() - first));
      }
    }
  }

  // Calls step(row, next row) for one of the `rounds` equal parts of a worker's rows.
  template <class Step>
  void for_each(const Context& context, Index worker, Index round, Index rounds, Step step) const {
    const Indices& hand = hands_[worker];
    const Range part = Range{0, std::ssize(hand)}.piece(round, rounds);
    // Rows that all fit in the cache need no fetching.
    const bool fetches =
        X_.shape().bytes() * double(hand.size()) > second_cache_bytes * double(X_.rows());
    const Index lead = 2;
    const auto follows = [&](Index place) { return hand[place] == hand[place - 1] + 1; };
    const auto between_polls = Index(1 + 1e5 / (X_.shape().entries_per_row() + 10));
    context.for_blocks(part, between_polls, 1, [&](Range places, Index) {
      for (Index place = places.begin; place < places.end; ++place) {
        const Index coming = place + lead;
        if (fetches && coming + 1 < part.end && !follows(coming))
          X_.prefetch_row(hand[coming], follows(coming + 1));
        step(hand[place], hand[std::min(place + 1, part.end - 1)]);
      }
    });
  }

 private:
  static constexpr double second_cache_bytes = 1e6;

  const Lines& X_;
  Random random_;
  Index most_run_ = 1;
  Vector visits_;  // empty if every row is visited once
  std::vector<Indices> hands_;
};

}  // namespace fenchel::detail
