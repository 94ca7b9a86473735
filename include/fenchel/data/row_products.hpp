// The sum of weight [x 1]' [x 1] over some rows x of X, wherever X is.
#pragma once

#include <cmath>

#include "fenchel/data/outer_products.hpp"
#include "fenchel/data/remote.hpp"

namespace fenchel {

// Turns x into (x - mean) inverse and the weight into its share of `total`, so that even floats
// hold columns of any mean and size.
struct RowScaling {
  Eigen::ArrayXd mean;
  Eigen::ArrayXd inverse;
  double total;
  bool in_floats;
};

// The lower triangle. Without a scaling, X is sparse and its rows are multiplied as they are.
inline Symmetric row_products(const Context& context, const Design& X, const WeightedLines& rows,
                              const RowScaling* scaling) {
  if (const Remote* remote = X.remote()) return remote->row_products(context, rows, scaling);
  const Index p = X.cols();
  if (!scaling) return sparse_outer_products(context, X, Order::rows, rows, p);
  const auto scale = [&](Index place, auto line) {
    line[p] = std::sqrt(rows.weights[place] / scaling->total);
    line.head(p) = (line.head(p) - scaling->mean) * scaling->inverse * line[p];
  };
  return scaling->in_floats
             ? dense_outer_products<float>(context, X, Order::rows, rows, p + 1, scale)
             : dense_outer_products<double>(context, X, Order::rows, rows, p + 1, scale);
}

}  // namespace fenchel
