// Products with the absolute values of X, which set the scale of rounding in the true products.
#pragma once

#include "fenchel/matrix/local/pass.hpp"

namespace fenchel {

// Adds |X| size to `sums`, or |X|' size if `transposed`. Both have k columns.
inline void add_absolute_product(const Context& context, const Lines& X, bool transposed,
                                 const double* size, Index k, double* sums) {
  if (const auto absolute = X.absolute()) {
    Matrix products(transposed ? X.cols() : 0, k);
    const auto visit = [&](Range rows, View block, Index) {
      if (transposed) {
        flat(block) = flat(ConstView(size + rows.begin * k, rows.size(), k));
      } else {
        flat(View(sums + rows.begin * k, rows.size(), k)) += flat(block);
      }
    };
    run_pass(context, *absolute,
             {k, transposed ? nullptr : size, transposed ? products.data() : nullptr, visit});
    View(sums, products.rows(), k) += products;
    return;
  }
  const bool scatters = X.shape().by_rows() == transposed;
  const Index length = X.shape().line_length();
  const Index workers = X.workers(context, k, scatters ? length * k : 0);
  PerWorker<Matrix> partial(workers, [&] { return zeros(scatters ? length : 0, k); });
  PerWorker<Vector> magnitudes(workers, [&] { return Vector(); });
  X.for_lines(context, workers, [&](Index i, Line x, Index worker) {
    if (magnitudes[worker].size() < x.size) magnitudes[worker].resize(x.size);
    magnitudes[worker].head(x.size) = x.stored().abs();
    x.values = magnitudes[worker].data();
    scatters ? add_outer(x, size + i * k, k, partial[worker].data())
             : add_products(x, size, k, sums + i * k);
  });
  if (scatters) View(sums, length, k) += partial.total();
}

}  // namespace fenchel
