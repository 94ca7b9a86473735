// The risk on some of the columns.
#pragma once

#include <memory>

#include "fenchel/data/columns.hpp"
#include "fenchel/risk/risk.hpp"

namespace fenchel {

class ColumnSubset {
 public:
  // The features ascend.
  ColumnSubset(const Risk& all, const Indices& features)
      : columns_(std::ssize(features) == all.p() ? nullptr
                                                 : select_columns(all.context, all.X, features,
                                                                  all.X.shape().spare_bytes() / 4)),
        risk(columns_ ? all.on(*columns_) : all) {}

 private:
  std::unique_ptr<Design> columns_;

 public:
  const Risk risk;
};

}  // namespace fenchel
