// The checks of X, none of which needs more than a line's worth of memory.
#pragma once

#include <cmath>
#include <stdexcept>
#include <vector>

#include "fenchel/matrix/local/lines.hpp"

namespace fenchel {

// A sparse matrix stores one cell twice. Its owner can add the parts up and try again.
struct DuplicateEntries : std::invalid_argument {
  DuplicateEntries() : std::invalid_argument("sparse X stores a cell twice: sum the duplicates") {}
};

// Throws at the first entry of these stored lines that is not finite, or is too large.
inline void require_finite_lines(const Lines& X, Range lines) {
  LineBuffer buffer;
  const bool by_rows = X.shape().by_rows();
  for (Index i = lines.begin; i < lines.end; ++i) {
    const Line x = X.stored_line(i, buffer);
    if (x.stored().square().sum() <= largest_value * largest_value) continue;  // this vectorises
    x.for_each([&](Index j, double value) {
      if (std::abs(value) <= largest_value) return;
      refuse("X contains ", fault_of(value), " at row ", by_rows ? i : j, ", column ",
             by_rows ? j : i);
    });
  }
}

// Checks the structure and the values in one pass, and returns each stored line's squared norm.
inline Vector validate_lines(const Context& context, const Lines& X) {
  X.check_offsets();
  Vector squares(X.shape().lines());
  const Index workers = X.workers(context, 1, X.shape().line_length() / 2);
  std::vector<Indices> last_line(workers);  // that held each index
  X.for_line_blocks(context, workers, 1 << 12, [&](Range lines, Index worker) {
    const bool ascending = X.check_indices(lines);
    if (!ascending) last_line[worker].resize(X.shape().line_length(), -1);
    LineBuffer buffer;
    for (Index i = lines.begin; i < lines.end; ++i) {
      const Line x = X.stored_line(i, buffer);
      squares[i] = x.stored().square().sum();
      if (!(squares[i] <= largest_value * largest_value)) require_finite_lines(X, {i, i + 1});
      if (ascending) continue;
      x.for_each([&](Index j, double) {
        if (std::exchange(last_line[worker][j], std::int32_t(i)) == i) throw DuplicateEntries();
      });
    }
  });
  return squares;
}

}  // namespace fenchel
