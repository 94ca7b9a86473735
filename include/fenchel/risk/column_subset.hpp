// The risk on some of the columns: a working set, or the unpenalised features.
#pragma once

#include <memory>

#include "fenchel/risk/risk.hpp"

namespace fenchel::detail {

// The features ascend.
class ColumnSubset {
 public:
  // A copy of the columns may take `spare_bytes`, and leave out the rows whose weight is zero.
  ColumnSubset(const Risk& all, const Indices& features, double spare_bytes,
               const PerItem& weights = 1)
      : columns_(all.X.select_columns(all.context, features, spare_bytes, weights)),
        risk(all.on(*columns_)) {}

  // For a brief use. If the features are all there are, it is the risk itself.
  ColumnSubset(const Risk& all, const Indices& features)
      : columns_(
            std::ssize(features) == all.p()
                ? nullptr
                : all.X.select_columns(all.context, features, all.X.shape().spare_bytes() / 4, 1)),
        risk(columns_ ? all.on(*columns_) : all) {}

 private:
  std::unique_ptr<Design> columns_;

 public:
  const Risk risk;
};

}  // namespace fenchel::detail
