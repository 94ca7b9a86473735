// Rows that each cover a run of times. Sums over the rows that cover each time, and over the times
// that each row covers, take no subtraction: a difference of running sums would lose a small risk
// set behind the large hazards of rows that have left it.
//
// Rows that share a time, the pivot, need only running sums on either side of it. Rows that all
// start together are one such bundle. Others are sorted into bundles by halving the times, which
// sweeps each time at most once for each halving.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "fenchel/core/compensated.hpp"
#include "fenchel/core/types.hpp"

namespace fenchel::detail {

struct Span {
  std::int32_t row;
  std::int32_t first;
  std::int32_t last;  // not before the first
};

class Spans {
 public:
  // It reorders them.
  void add(std::span<Span> spans) {
    if (spans.empty()) return;
    const auto [earliest, latest_start] = std::ranges::minmax(spans, {}, &Span::first);
    const auto [earliest_end, latest] = std::ranges::minmax(spans, {}, &Span::last);
    const Index pivot = latest_start.first <= earliest_end.last
                            ? latest_start.first
                            : (Index{earliest.first} + latest.last) / 2;
    const auto end_of = [&](auto from, auto holds) {
      return std::stable_partition(from, spans.end(), holds);
    };
    const auto before = end_of(spans.begin(), [&](Span span) { return span.last < pivot; });
    const auto across = end_of(before, [&](Span span) { return span.first <= pivot; });
    add_bundle({before, across}, pivot);
    add({spans.begin(), before});
    add({across, spans.end()});
  }

  // Adds each row's value to every time that it covers.
  void add_to_times(const double* by_row, Eigen::ArrayXd& by_time) const {
    std::vector<Compensated> ends(by_time.size());
    for (const Bundle& bundle : bundles_) {
      std::fill(ends.begin() + bundle.times.begin, ends.begin() + bundle.times.end, 0.0);
      for (const Span& span : spans_of(bundle)) {
        ends[span.last] += by_row[span.row];
        if (span.first < bundle.pivot) ends[span.first] += by_row[span.row];
      }
      Compensated later;
      for (Index t = bundle.times.end - 1; t >= bundle.pivot; --t)
        by_time[t] += (later += ends[t]).value();
      Compensated earlier;
      for (Index t = bundle.times.begin; t < bundle.pivot; ++t)
        by_time[t] += (earlier += ends[t]).value();
    }
  }

  // Adds each time's value to every row that covers it.
  void add_to_rows(const Eigen::ArrayXd& by_time, double* by_row) const {
    Eigen::ArrayXd from_pivot(by_time.size());
    for (const Bundle& bundle : bundles_) {
      Compensated later;
      for (Index t = bundle.pivot; t < bundle.times.end; ++t)
        from_pivot[t] = (later += by_time[t]).value();
      Compensated earlier;
      for (Index t = bundle.pivot - 1; t >= bundle.times.begin; --t)
        from_pivot[t] = (earlier += by_time[t]).value();
      for (const Span& span : spans_of(bundle)) {
        by_row[span.row] +=
            from_pivot[span.last] + (span.first < bundle.pivot ? from_pivot[span.first] : 0);
      }
    }
  }

 private:
  struct Bundle {
    Range spans;
    Range times;
    Index pivot;
  };

  void add_bundle(std::span<const Span> spans, Index pivot) {
    if (spans.empty()) return;
    const Index count = std::ssize(spans_);
    const Range times{std::ranges::min(spans, {}, &Span::first).first,
                      std::ranges::max(spans, {}, &Span::last).last + 1};
    bundles_.push_back({{count, count + std::ssize(spans)}, times, pivot});
    spans_.insert(spans_.end(), spans.begin(), spans.end());
  }
  std::span<const Span> spans_of(const Bundle& bundle) const {
    return std::span(spans_).subspan(bundle.spans.begin, bundle.spans.size());
  }

  std::vector<Span> spans_;
  std::vector<Bundle> bundles_;
};

}  // namespace fenchel::detail
