// Products with the absolute values of X, which set the scale of rounding in the true products.
#pragma once

#include <vector>

#include "fenchel/matrix/local/lines.hpp"

namespace fenchel {

// Adds |X| size to `sums`, or |X|' size if `transposed`. Both have k columns.
inline void add_absolute_product(const Context& context, const Lines& X, bool transposed,
                                 const double* size, Index k, double* sums) {
  const bool scatters = X.shape().by_rows() == transposed;
  const Index length = X.shape().line_length();
  const Index workers = X.workers(context, k, scatters ? length * k : 0);
  std::vector<Matrix> partial(scatters ? workers : 0, Matrix::Zero(scatters ? length : 0, k));
  X.for_line_blocks(context, workers, 1 << 16, [&](Range lines, Index worker) {
    LineBuffer buffer;
    Eigen::ArrayXd magnitudes;
    for (Index i = lines.begin; i < lines.end; ++i) {
      Line x = X.stored_line(i, buffer);
      if (magnitudes.size() < x.size) magnitudes.resize(x.size);
      magnitudes.head(x.size) = x.stored().abs();
      x.values = magnitudes.data();
      scatters ? add_outer(x, size + i * k, k, partial[worker].data())
               : add_products(x, size, k, sums + i * k);
    }
  });
  for (const Matrix& part : partial) View(sums, length, k) += part;
}

}  // namespace fenchel
