// Sparse lines in single precision, and their products with many vectors at once. They serve
// Newton steps, which prove nothing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "fenchel/core/context.hpp"
#include "fenchel/core/types.hpp"

namespace fenchel::detail {

// One column for each output, and then columns of zeros up to `padded_width`.
using Floats = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

using fenchel::flat;

inline Index padded_width(Index outputs) { return outputs == 1 ? 1 : (outputs + 7) / 8 * 8; }
inline Eigen::Map<Eigen::ArrayXf> flat(Floats& a) { return {a.data(), a.size()}; }
inline Eigen::Map<const Eigen::ArrayXf> flat(const Floats& a) { return {a.data(), a.size()}; }

// A view of a matrix A, by its rows. Row l has the entries from offsets[l] up to offsets[l + 1].
class FloatLines {
 public:
  struct Entry {
    std::int32_t index;
    float value;
  };

  FloatLines() = default;
  FloatLines(const Entry* entries, std::span<const std::int32_t> offsets)
      : entries_(entries), offsets_(offsets) {}

  Index size() const { return std::ssize(offsets_) - 1; }
  Index entries() const { return offsets_.back() - offsets_.front(); }
  std::span<const Entry> operator[](Index l) const {
    return {entries_ + offsets_[l], entries_ + offsets_[l + 1]};
  }

  // out = A in.
  void multiply(const Context& context, const Floats& in, Floats& out) const {
    out.resize(size(), in.cols());
    run<true, false>(context, in, out);
  }
  // out += A' in.
  void add_transposed(const Context& context, const Floats& in, Floats& out) const {
    run<false, true>(context, in, out);
  }
  // out += A' A in, in one read of A.
  void add_gram_product(const Context& context, const Floats& in, Floats& out) const {
    run<true, true>(context, in, out);
  }

 private:
  static constexpr Index widest_strip = 32;  // of outputs, whose sums stay in registers

  template <bool Gathers, bool Scatters>
  void run(const Context& context, const Floats& in, Floats& out) const {
    const Index width = in.cols();
    const double work = double(entries() + 2 * size()) * (0.5 + 0.04 * double(width));
    context.count_work(Gathers && Scatters ? 2 * work : work);
    // A worker's own sums have to cost less than its share of the entries.
    const Index workers = std::min(context.workers_for(work), 1 + entries() / (4 * out.rows() + 1));
    partial_.resize(workers);
    context.parallel(workers, [&](Index worker) {
      Floats& own = Scatters && worker > 0 ? partial_[worker].setZero(out.rows(), width) : out;
      const Range lines{boundary(worker, workers), boundary(worker + 1, workers)};
      for (Index first = 0; first < width; first += widest_strip) {
        context.poll();
        const float* from = in.data() + first;
        float* to = own.data() + first;
        switch (width - first) {
          case 1:
            strip<1, Gathers, Scatters>(lines, 1, from, to);
            break;
          case 8:
            strip<8, Gathers, Scatters>(lines, width, from, to);
            break;
          case 16:
            strip<16, Gathers, Scatters>(lines, width, from, to);
            break;
          case 24:
            strip<24, Gathers, Scatters>(lines, width, from, to);
            break;
          default:
            strip<widest_strip, Gathers, Scatters>(lines, width, from, to);
        }
      }
    });
    for (Index worker = 1; worker < workers && Scatters; ++worker)
      flat(out) += flat(partial_[worker]);
  }

  // The first line of one of `parts` runs with the same number of entries.
  Index boundary(Index part, Index parts) const {
    if (part == parts) return size();
    return std::ranges::lower_bound(offsets_, offsets_[0] + entries() * part / parts) -
           offsets_.begin();
  }

  template <int Width, bool Gathers, bool Scatters>
  [[gnu::flatten]] void strip(Range lines, Index stride, const float* __restrict in,
                              float* __restrict out) const {
    using Strip = Eigen::Array<float, Width, 1>;
    if constexpr (Width == 1) stride = 1;
    const auto from = [=](Index row) { return Eigen::Map<const Strip>(in + row * stride); };
    const auto to = [=](Index row) { return Eigen::Map<Strip>(out + row * stride); };
    for (Index l = lines.begin; l < lines.end; ++l) {
      const std::span<const Entry> line = (*this)[l];
      Strip sum = Strip::Zero();
      if constexpr (Gathers) {
        Strip other = Strip::Zero();  // so that an addition need not wait for the last
        std::size_t e = 0;
        for (; e + 1 < line.size(); e += 2) {
          sum += line[e].value * from(line[e].index);
          other += line[e + 1].value * from(line[e + 1].index);
        }
        if (e < line.size()) sum += line[e].value * from(line[e].index);
        sum += other;
      } else {
        sum = from(l);
      }
      if constexpr (Scatters) {
#pragma GCC unroll 4
        for (const Entry entry : line) to(entry.index) += entry.value * sum;
      } else {
        to(l) = sum;
      }
    }
  }

  const Entry* entries_ = nullptr;
  std::span<const std::int32_t> offsets_;
  mutable std::vector<Floats> partial_;
};

}  // namespace fenchel::detail
