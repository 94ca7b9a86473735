// The kernel X diag(1 / ridge) X' of a wide sparse X, split by columns into H H' + L L'.
//
// In text, a few hundred heavy columns H (the frequent words) cause the kernel's large eigenvalues.
// What the light columns L add is close to its diagonal. Here the kernel is scaled so that its
// diagonal is 1 on average, and the last column of H is the intercept's.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "fenchel/matrix/local/extract.hpp"
#include "fenchel/matrix/local/float_lines.hpp"
#include "fenchel/risk/risk.hpp"

namespace fenchel::detail {

class SplitKernel {
 public:
  SplitKernel(const Risk& risk, const PerItem& ridge)
      : risk_(risk), X_(*risk.X.lines()), slots_(risk.p()) {
    Indices weighted = all_indices(risk.n());
    std::erase_if(weighted, [&](Index i) { return risk.samples.weights()[i] == 0; });
    const auto roots = [&](Index j) { return 1 / std::sqrt(ridge[j]); };
    column_scale_ = PerItem(Vector(Vector::NullaryExpr(ridge.is_uniform() ? 1 : risk.p(), roots)));
    choose_heavy_columns(weighted);
    measure_rows(weighted);
  }

  // The mean diagonal entry before scaling.
  double scale() const { return scale_; }
  // A multiple of the ridge changes nothing else.
  void scale_ridge(double factor) { scale_ /= factor; }
  // The factor that turns a column of X into one of H or L.
  const PerItem& column_scale() const { return column_scale_; }
  const Indices& heavy_columns() const { return heavy_columns_; }
  bool is_heavy(Index j) const { return slots_[j] < 0; }
  // The diagonal of L L', raised a little where a row has next to nothing in L.
  const Vector& diagonal() const { return diagonal_; }

  // The rest is about the working rows alone, which this chooses. They are ascending.
  void restrict_to(Indices rows) {
    const bool keeps = double(rows.size()) > least_use * double(rows_.size()) &&
                       std::ranges::includes(rows_, rows);
    if (keeps) return;
    rows_ = std::move(rows);
    gather();
  }
  const Indices& rows() const { return rows_; }
  const FloatLines& heavy() const { return heavy_; }

  // out += L L' in.
  void add_light_product(const Floats& in, Floats& out) const {
    if (!holds_light_) return add_product_by_passes(in, out);
    if (in.cols() == 1) {
      flat(out) += unshared_ * flat(in);
    } else {
      out += in.colwise() * unshared_;
    }
    light_.add_gram_product(risk_.context, in, out);
  }

 private:
  using Entry = FloatLines::Entry;

  // Gathered rows serve again while this share of them is in use.
  static constexpr double least_use = 0.85;
  // Of the spare memory: for the gathered entries, for those of H among them, and for factors.
  static constexpr double entries_share = 0.75;
  static constexpr double heavy_share = 0.5;
  static constexpr double factors_share = 0.25;
  // Light columns up to this length are sorted by it, so that their loops are predictable.
  static constexpr std::int32_t longest_sorted = 32;

  Index most_entries(double share) const {
    return Index(std::min(share * X_.shape().spare_bytes() / sizeof(Entry), 1e9));
  }

  // Calls visit(place in `rows`, column, value) for each stored entry of these rows.
  template <class Visit>
  void for_entries(const Indices& rows, Visit visit) const {
    const bool by_rows = X_.shape().by_rows();
    const Indices places = by_rows ? Indices() : positions_in(rows, X_.rows());
    LineBuffer buffer;
    Index entries = 0;
    for (Index l = 0; l < (by_rows ? std::ssize(rows) : X_.cols()); ++l) {
      if (l % 1024 == 0) risk_.context.poll();
      const Line x = X_.stored_line(by_rows ? rows[l] : l, buffer);
      entries += x.size;
      if (by_rows) {
        if (l + 1 < std::ssize(rows)) X_.prefetch(rows[l + 1], false);
        x.for_each([&](Index j, double value) { visit(l, j, value); });
      } else {
        x.for_each([&](Index i, double value) {
          if (places[i] >= 0) visit(places[i], l, value);
        });
      }
    }
    risk_.context.count_reads(double(entries));
  }

  // So many that to factor their Gram matrix costs about half a pass over X. Several outputs share
  // a pass, and each then adds about a quarter of its cost.
  Index affordable_columns() const {
    constexpr double per_cube_root = 2.3;
    const auto k = double(risk_.k());
    const double by_time =
        per_cube_root * std::cbrt(double(X_.shape().entries) * (0.75 / k + 0.25));
    const double by_memory = std::sqrt(factors_share * X_.shape().spare_bytes() / (8 * k));
    return std::min(Index(std::min(by_time, by_memory)), X_.cols());
  }

  // Those that have the largest shares of the rows' squared norms. By raw squares, a few long rows
  // would decide.
  void choose_heavy_columns(const Indices& rows) {
    const auto square = [&](Index j, double value) {
      return std::pow(value * column_scale_[j], 2);
    };
    Vector norms = Vector::Zero(std::ssize(rows));
    for_entries(rows, [&](Index r, Index j, double value) { norms[r] += square(j, value); });
    const Vector inverses = norms.unaryExpr(&inverse_or_zero);
    struct Sums {
      double shares = 0;
      Index entries = 0;
    };
    std::vector<Sums> sums(X_.cols());
    for_entries(rows, [&](Index r, Index j, double value) {
      sums[j].shares += square(j, value) * inverses[r];
      ++sums[j].entries;
    });
    Indices order = all_indices(X_.cols());
    const Index most = affordable_columns();
    std::ranges::partial_sort(order, order.begin() + most, std::greater(),
                              [&](Index j) { return std::pair(sums[j].shares, -j); });
    Index room = most_entries(heavy_share);
    for (const std::int32_t j : std::span(order).first(most)) {
      room -= sums[j].entries;
      if (room < 0) break;
      heavy_columns_.push_back(j);
    }
    std::ranges::sort(heavy_columns_);
    for (std::int32_t place = 0; const Index j : heavy_columns_) slots_[j] = ~place++;
  }

  void measure_rows(const Indices& rows) {
    // The shares of a row's own squared norm, and of the mean one, by which the diagonal is raised.
    constexpr double own_floor = 0.02;
    constexpr double common_floor = 1e-6;
    Eigen::Array2Xd squares = Eigen::Array2Xd::Zero(2, std::ssize(rows));
    for_entries(rows, [&](Index r, Index j, double value) {
      squares(Index{is_heavy(j)}, r) += std::pow(value * column_scale_[j], 2);
    });
    const double mean = squares.sum() / double(rows.size());
    scale_ = mean > 1e-100 ? mean : 1;
    column_scale_ = column_scale_.times(1 / std::sqrt(scale_));
    diagonal_.setOnes(X_.rows());
    diagonal_(rows) = (squares.row(0) + own_floor * squares.row(1)) / scale_ + common_floor;
  }

  // H by rows and then, if it fits, L by columns.
  void gather() {
    const Index count = std::ssize(rows_);
    const bool has_intercept = risk_.has_intercept;
    Indices cursors(count, has_intercept);
    Indices used(X_.cols() + 1);
    Index columns = 0;
    Index total = count;
    // No processor could predict which entries are heavy, so neither loop branches on that.
    for_entries(rows_, [&](Index r, Index j, double) {
      const std::int32_t slot = slots_[j];
      used[columns] = std::int32_t(j);
      columns += slot == 0;
      cursors[r] += slot < 0;
      slots_[j] = slot + (slot >= 0);
      ++total;
    });
    used.resize(columns);
    holds_light_ = total <= most_entries(entries_share);
    offsets_.assign(1, 0);
    const auto add_line = [&](std::int32_t& length) {
      offsets_.push_back(offsets_.back() + std::exchange(length, offsets_.back()));
    };
    for (std::int32_t& cursor : cursors) add_line(cursor);
    if (holds_light_) {
      for (const Index j : longest_first(used)) add_line(slots_[j]);
    }
    if (entries_.size() < offsets_.back()) entries_.resize(offsets_.back());
    Entry* entries = entries_.data();
    for_entries(rows_, [&, holds_light = holds_light_](Index r, Index j, double value) {
      const std::int32_t slot = slots_[j];
      if (!holds_light && slot >= 0) return;
      const std::int32_t heavy = slot >> 31;  // all ones or all zeros
      const std::int32_t place = (cursors[r] & heavy) | (slot & ~heavy);
      entries[place] = {(~slot & heavy) | (std::int32_t(r) & ~heavy),
                        float(value * column_scale_[j])};
      cursors[r] -= heavy;
      slots_[j] = slot + 1 + heavy;
    });
    for (Index r = 0; r < count && has_intercept; ++r)
      entries[cursors[r]] = {std::int32_t(heavy_columns_.size()), 1};
    for (const Index j : used) slots_[j] = 0;
    heavy_ = {entries, std::span(offsets_).first(count + 1)};
    fold_unshared_columns();
  }

  // A counting sort by the lengths in `slots_`.
  Indices longest_first(const Indices& columns) const {
    const auto rank = [&](Index j) { return std::max(longest_sorted - slots_[j], 0); };
    std::array<Index, longest_sorted + 1> starts{};
    for (const Index j : columns) ++starts[rank(j) + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    Indices sorted(columns.size());
    for (const std::int32_t j : columns) sorted[starts[rank(j)]++] = j;
    return sorted;
  }

  // About half of the words occur in one working row, and add only to the diagonal.
  void fold_unshared_columns() {
    const Index count = std::ssize(rows_);
    unshared_.setZero(count);
    Index end = std::ssize(offsets_) - 1;
    for (; end > count && offsets_[end] - offsets_[end - 1] == 1; --end) {
      const Entry entry = entries_[offsets_[end - 1]];
      unshared_[entry.index] += entry.value * entry.value;
    }
    light_ = {entries_.data(), std::span(offsets_).subspan(count, end - count + 1)};
  }

  void add_product_by_passes(const Floats& in, Floats& out) const {
    const Index k = risk_.k();
    Matrix values = zeros(X_.rows(), k);
    values(rows_, Eigen::all) = in.leftCols(k).cast<double>();
    Matrix w(X_.cols(), k);
    const auto give = [&](Range rows, View block, Index) { block = rows_of(values, rows); };
    risk_.X.pass(risk_.context, {.outputs = k, .adjoint = w.data(), .visit = give});
    column_scale_.times(column_scale_).scale(view(w));
    w(heavy_columns_, Eigen::all).setZero();
    const auto take = [&](Range rows, View block, Index) { rows_of(values, rows) = block; };
    risk_.X.pass(risk_.context, {.outputs = k, .coef = w.data(), .visit = take});
    out.leftCols(k) += values(rows_, Eigen::all).array().cast<float>();
  }

  const Risk& risk_;
  const Lines& X_;
  double scale_ = 1;
  PerItem column_scale_;
  Indices heavy_columns_;
  // For a heavy column, the complement of its place in H. For a light one, 0 except in `gather`,
  // where it holds first the column's length and then the place of its next entry.
  Indices slots_;
  Vector diagonal_;

  Indices rows_;
  Eigen::Array<Entry, Eigen::Dynamic, 1> entries_;
  Indices offsets_;
  bool holds_light_ = false;
  FloatLines heavy_;
  FloatLines light_;  // L', less the columns that are in `unshared_`
  Eigen::ArrayXf unshared_;
};

}  // namespace fenchel::detail
