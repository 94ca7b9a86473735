// A caller's array of doubles.
#pragma once

#include <span>

#include "fenchel/core/errors.hpp"
#include "fenchel/core/types.hpp"

namespace fenchel {

// A borrowed row-major array: a vector, or a matrix with one column per output.
struct Values {
  std::span<const double> values;
  Index columns = 1;

  Values() = default;
  template <class Contiguous>
    requires requires(const Contiguous& c) { std::span<const double>(c.data(), c.size()); }
  Values(const Contiguous& all, Index columns = 1)
      : values(all.data(), all.size()), columns(columns) {
    if constexpr (requires { all.innerStride(); }) {  // an Eigen vector or matrix knows its shape
      const bool is_packed = Contiguous::IsVectorAtCompileTime
                                 ? all.innerStride() == 1
                                 : (all.rows() < 2 || all.rowStride() == all.cols()) &&
                                       (all.cols() < 2 || all.colStride() == 1);
      require(is_packed,
              "an array must be contiguous, and a matrix row-major: copy it to a fenchel::Matrix");
      if (!Contiguous::IsVectorAtCompileTime && columns == 1) this->columns = all.cols();
    }
    require(this->columns > 0 && std::ssize(values) % this->columns == 0, "an array of ",
            values.size(), " numbers cannot have ", this->columns, " columns");
  }

  bool given() const { return values.data() != nullptr; }
  Index rows() const { return std::ssize(values) / columns; }
  ConstView block(Range rows) const {
    return {values.data() + rows.begin * columns, rows.size(), columns};
  }
};

}  // namespace fenchel
