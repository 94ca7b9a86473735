// The kinds of X that are not one local array, as the package's `_backends` presents them. Each
// call of Python takes the GIL, and an exception there ends the fit and reaches the caller intact.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "arguments.hpp"

namespace fenchel::python {

// Fills `out`, which is contiguous, with what Python returned.
template <class Array>
void copy_to(Array&& out, const py::object& returned) {
  const auto source = values(returned).values;
  require(std::ssize(source) == Index(out.size()), "expected ", out.size(), " numbers from X, not ",
          source.size());
  std::ranges::copy(source, out.data());
}

// An object with `shape`, `apply` and `apply_transposed`.
class PythonOperator : public Operator {
 public:
  explicit PythonOperator(py::handle X) : Operator(extent(X, 0), extent(X, 1)), X_(X) {}

  void apply(const Context& /*context*/, ConstView w, View z) const override {
    const Gil gil;
    copy_to(z, X_.attr("apply")(to_array(w)));
  }
  void apply_transposed(const Context& /*context*/, ConstView u, View g) const override {
    const Gil gil;
    copy_to(g, X_.attr("apply_transposed")(to_array(u)));
  }

 protected:
  PythonOperator(py::handle X, const Shape& shape) : Operator(shape), X_(X) {}

  static Index extent(py::handle X, int axis) {
    return X.attr("shape").cast<py::tuple>()[axis].cast<Index>();
  }

  py::handle X_;
};

// One that also knows its entries, and computes moments and curvature matrices where they are.
class DeviceMatrix : public PythonOperator {
 public:
  explicit DeviceMatrix(py::handle X)
      : PythonOperator(X, {.rows = extent(X, 0),
                           .cols = extent(X, 1),
                           .entries = X.attr("entries").cast<Index>(),
                           .entry_bytes = X.attr("entry_bytes").cast<Index>(),
                           .access = Access::rows}) {}

  Symmetric gram_of(const Context& /*context*/, const Indices& chosen, const WeightedLines& some,
                    const RowScaling& scaling) const override {
    Symmetric sums(chosen.size() + 1, chosen.size() + 1);
    const Vector shares =
        Eigen::Map<const Vector>(some.weights.data(), some.size()) / scaling.total;
    const Gil gil;
    copy_to(sums, X_.attr("row_products")(to_array(some.lines), to_vector(shares), to_array(chosen),
                                          to_vector(scaling.mean), to_vector(scaling.inverse),
                                          scaling.in_floats));
    return sums;
  }

  Vector row_norms(const Context& /*context*/, const Vector& metric,
                   const Vector& centre) const override {
    Vector norms(rows());
    const Gil gil;
    copy_to(norms, X_.attr("row_norms")(to_vector(metric), to_vector(centre)));
    return norms;
  }

  // Its products are of one matrix, and bad entries show in the moments.
  Vector validate(const Context& /*context*/) const override { return {}; }

 private:
  Moments measure(const Context& /*context*/, const PerItem& weights) const override {
    Matrix both(2, cols());
    const Gil gil;
    copy_to(both, X_.attr("moments")(to_vector(weights.all(rows()))));
    return {both.row(0), both.row(1)};
  }
};

// An object with `rank`, `size`, `allreduce` and `allgather`.
class PythonCommunicator : public Communicator {
 public:
  explicit PythonCommunicator(py::handle comm)
      : Communicator(comm.attr("rank").cast<Index>(), comm.attr("size").cast<Index>()),
        comm_(comm) {}

  void allreduce(std::span<double> numbers) const override {
    const Gil gil;
    copy_to(numbers, comm_.attr("allreduce")(to_vector(numbers)));
  }
  std::vector<double> allgather(std::span<const double> numbers) const override {
    const Gil gil;
    const py::object all = comm_.attr("allgather")(to_vector(numbers));
    const auto joined = values(all).values;
    return {joined.begin(), joined.end()};
  }

 private:
  py::handle comm_;
};

// Any X that the package passes, with the communicator that it may need.
class Input {
 public:
  explicit Input(const py::object& X) {
    if (py::isinstance<py::array>(X) || !py::hasattr(X, "backend")) {
      design_ = local_design(X);
      return;
    }
    const auto backend = X.attr("backend").cast<std::string>();
    if (backend == "operator") {
      design_ = std::make_unique<PythonOperator>(X);
    } else if (backend == "device") {
      design_ = std::make_unique<DeviceMatrix>(X);
    } else {
      comm_ = std::make_unique<PythonCommunicator>(X.attr("comm"));
      Blocks blocks;
      for (const auto& [first, block] :
           X.attr("blocks").cast<std::vector<std::pair<Index, py::object>>>())
        blocks.push_back({local_design(block), first});
      if (backend == "rows") {
        design_ = std::make_unique<SplitRows>(*comm_, std::move(blocks));
      } else {
        design_ = std::make_unique<SplitColumns>(*comm_, std::move(blocks));
      }
    }
  }

  const Design& operator*() const { return *design_; }
  const Design* operator->() const { return design_.get(); }

 private:
  std::unique_ptr<Communicator> comm_;
  std::unique_ptr<Design> design_;
};

}  // namespace fenchel::python
