// A summary is made without the columns that are held at 0, such as reference levels. This gives
// them their rows.
#pragma once

#include <cmath>
#include <utility>

#include "fenchel/fit/held_columns.hpp"
#include "fenchel/summary.hpp"

namespace fenchel::detail {

class HeldRows {
 public:
  // `asked` are the table's features among the caller's `columns`.
  HeldRows(const HeldColumns& held, Index columns, const Indices& asked)
      : left_(all_indices(held.X().cols() + 1)), columns_(columns), rows_(std::ssize(asked)) {
    for (auto& j : left_) j = std::int32_t(j < held.X().cols() ? held.column(j) : columns);
    const Indices places = positions_in(left_, columns + 1);
    for (std::int32_t row = 0; row < rows_; ++row) {
      if (places[asked[row]] < 0) continue;
      features.push_back(places[asked[row]]);
      filled_.push_back(row);
    }
  }

  void restore(Summary& summary) const {
    const Index k = summary.dispersion.size();
    const auto spread = [&]<class Array>(Array& values, typename Array::Scalar otherwise) {
      Array all = Array::Constant(rows_ * k, otherwise);
      for (Index e = 0, count = std::ssize(filled_); e < values.size(); ++e)
        all[e / count * rows_ + filled_[e % count]] = values[e];
      values = std::move(all);
    };
    spread(summary.coef, 0);
    spread(summary.std_error, NAN);
    spread(summary.error_bound, 0);
    spread(summary.proven_zero, true);
    spread(summary.proven_nonzero, false);
    for (Summary::Mask* mask : {&summary.aliased, &summary.separated}) {
      Summary::Mask all = Summary::Mask::Zero((columns_ + 1) * k);
      for (Index e = 0; e < mask->size(); ++e) all[left_[e / k] * k + e % k] = (*mask)[e];
      *mask = all;
    }
  }

  Indices features;  // of the table, among the columns that are left

 private:
  Indices left_;  // where each of those columns, and last the intercept, stands for the caller
  Index columns_;
  Index rows_;
  Indices filled_;  // the rows of `features`
};

}  // namespace fenchel::detail
