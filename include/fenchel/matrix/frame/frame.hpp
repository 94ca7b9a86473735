// A data frame as a `Design`. It has the fit of its one-hot matrix, which is never built.
#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "fenchel/matrix/frame/cross_tabulation.hpp"
#include "fenchel/matrix/local/views.hpp"

namespace fenchel {

// Where it has sparse blocks, all but its products go a row at a time, as for any `Local`.
class Frame final : public Local {
 public:
  Frame(Index rows, FrameBlocks blocks) : Frame(lines_of(rows, std::move(blocks))) {}

  std::vector<Field> fields() const override {
    std::vector<Field> all;
    for (Index b = 0; b < std::ssize(X_.blocks()); ++b) {
      const Range columns = X_.columns_of(b);
      if (X_.blocks()[b].kind == Kind::factor) {
        all.push_back({columns, true});
      } else {
        for (Index j = columns.begin; j < columns.end; ++j) all.push_back({{j, j + 1}, false});
      }
    }
    return all;
  }

  // A level's variance follows from its share of the weight, unless that is nearly all.
  Moments moments(const Context& context, const PerItem& weights) const override {
    if (!shape().has_codes) return Local::moments(context, weights);
    Vector shares = Vector::Zero(cols());
    const Indices levels = columns_of(Kind::factor);
    Vector sums(levels.size());
    run_pass(context, *with_columns(levels, false),
             {1, nullptr, sums.data(), [&](Range rows, View block, Index) {
                flat(block) = 1;
                weights.scale(block, rows.begin);
              }});
    shares(levels) = sums;
    Moments all{shares, shares.array() * (1 - shares.array())};
    Indices rest = columns_of(Kind::numbers);
    std::ranges::copy_if(levels, std::back_inserter(rest),
                         [&](Index j) { return shares[j] > 0.99; });
    std::ranges::sort(rest);
    const Moments dense = column_moments(context, *with_columns(rest, true), weights);
    all.mean(rest) = dense.mean;
    all.variance(rest) = dense.variance;
    return all;
  }

  // For an x of 0 or 1, (x - centre)^2 is centre^2 + (1 - 2 centre) x.
  Vector row_norms(const Context& context, const Vector& metric,
                   const Vector& centre) const override {
    if (!shape().has_codes) return Local::row_norms(context, metric, centre);
    const Indices numbers = columns_of(Kind::numbers);
    const Indices levels = columns_of(Kind::factor);
    Vector norms =
        fenchel::row_norms(context, *with_columns(numbers, true), metric(numbers), centre(numbers));
    const Vector gains = metric(levels).array() * (1 - 2 * centre(levels).array());
    const double base = metric(levels).dot(centre(levels).cwiseAbs2());
    run_pass(context, *with_columns(levels, false),
             {1, gains.data(), nullptr, [&](Range rows, View block, Index) {
                norms.segment(rows.begin, rows.size()).array() += (flat(block) + base).max(0.0);
              }});
    return norms;
  }

  Symmetric gram(const Context& context, const WeightedLines& rows,
                 const RowScaling* scaling) const override {
    if (X_.has_sparse_blocks()) return Local::gram(context, rows, scaling);
    Symmetric sums =
        CrossTabulation(X_, {}, scaling ? scaling->mean.data() : nullptr).of(context, rows).others;
    if (scaling) rescale(sums, *scaling);
    return sums;
  }

  Range largest_factor() const override {
    if (!shape().has_codes) return Local::largest_factor();
    Range largest;
    for (const Field& field : fields()) {
      if (field.is_factor && field.columns.size() > largest.size()) largest = field.columns;
    }
    return largest.size() >= fewest_levels_apart(shape()) ? largest : Local::largest_factor();
  }

  CrossTab cross_tabulate(const Context& context, const WeightedLines& rows,
                          Range levels) const override {
    const bool is_factor = std::ranges::any_of(fields(), [&](const Field& field) {
      return field.columns.begin == levels.begin && field.columns.end == levels.end;
    });
    return is_factor && shape().has_codes ? CrossTabulation(X_, levels, nullptr).of(context, rows)
                                          : Local::cross_tabulate(context, rows, levels);
  }

  // A view, unless the columns are too many for a Gram matrix: coordinate descent then needs them
  // one at a time.
  std::unique_ptr<Design> select_columns(const Context& context, const Indices& chosen,
                                         double spare_bytes,
                                         const PerItem& weights) const override {
    if (chosen.empty()) return Local::select_columns(context, chosen, spare_bytes, weights);
    auto view = lines_of(rows(), blocks_for(chosen));
    view->inherit_spare(shape().spare_bytes());
    if (spare_bytes > 0 && view->shape().sparse && view->cols() > most_in_a_view) {
      auto copy = reoriented(context, *view, all_indices(rows()), all_indices(view->cols()),
                             spare_bytes, weights);
      if (copy) return std::make_unique<Local>(charged_to(shape(), std::move(copy)));
    }
    return std::unique_ptr<Design>(new Frame(std::move(view)));
  }

  // Bad numbers show in the moments.
  Vector validate(const Context& context) const override {
    if (X_.has_sparse_blocks()) return Local::validate(context);
    X_.check_offsets();
    return {};
  }

 private:
  using Kind = FrameBlock::Kind;
  static constexpr Index most_in_a_view = 1000;  // columns, whose Gram matrix takes 8 MB

  explicit Frame(std::unique_ptr<FrameLines> lines)
      : Local(std::move(lines)), X_(dynamic_cast<const FrameLines&>(*Local::lines())) {}

  // A frame is taken for dense columns if at least half of its one-hot matrix is not zero.
  static std::unique_ptr<FrameLines> lines_of(Index rows, FrameBlocks blocks) {
    Index columns = 0;
    bool has_sparse = false;
    for (const FrameBlock& block : blocks) {
      require(block.width > 0, "a block of X has no columns: a factor needs a level");
      require(!block.sparse || (block.sparse->rows() == rows && block.sparse->shape().by_rows()),
              "a sparse block of X must be CSR, with the frame's ", rows, " rows");
      columns += block.width;
      has_sparse |= block.kind == Kind::sparse;
    }
    const bool is_dense = !has_sparse && columns <= 2 * std::ssize(blocks);
    return std::make_unique<FrameLines>(std::move(blocks), rows, is_dense);
  }

  Indices columns_of(Kind kind) const {
    Indices columns;
    for (Index b = 0; b < std::ssize(X_.blocks()); ++b) {
      for (Index j = X_.columns_of(b).begin; j < X_.columns_of(b).end; ++j)
        if (X_.blocks()[b].kind == kind) columns.push_back(std::int32_t(j));
    }
    return columns;
  }

  std::unique_ptr<FrameLines> with_columns(const Indices& chosen, bool is_dense) const {
    return std::make_unique<FrameLines>(blocks_for(chosen), rows(), is_dense);
  }

  // A factor loses levels by a new table of its codes.
  FrameBlocks blocks_for(const Indices& chosen) const {
    FrameBlocks kept;
    auto next = chosen.begin();
    for (Index b = 0; b < std::ssize(X_.blocks()); ++b) {
      const Range columns = X_.columns_of(b);
      Indices own;
      for (; next != chosen.end() && *next < columns.end; ++next)
        own.push_back(std::int32_t(*next - columns.begin));
      if (own.empty()) continue;
      FrameBlock& block = kept.emplace_back(X_.blocks()[b]);
      if (std::ssize(own) == block.width) continue;
      if (block.sparse) {
        block.sparse = std::make_shared<detail::FilteredRows>(*block.sparse, own);
      } else {
        const Indices position = positions_in(own, block.width);
        if (block.levels.empty()) block.levels = all_indices(block.width);
        for (auto& level : block.levels) level = level < 0 ? -1 : position[level];
      }
      block.width = std::ssize(own);
    }
    return kept;
  }

  // The numbers have been centred already.
  void rescale(Symmetric& sums, const RowScaling& scaling) const {
    const Index p = cols();
    Eigen::ArrayXd centre = Eigen::ArrayXd::Zero(p + 1);
    const Indices levels = columns_of(Kind::factor);
    centre(levels) = scaling.mean(levels);
    Eigen::ArrayXd inverse(p + 1);
    inverse << scaling.inverse, 1;
    const Eigen::ArrayXd totals = sums.row(p).transpose();
    const Eigen::ArrayXd centred = totals - totals[p] * centre;
    for (Index j = 0; j <= p; ++j) {
      const Index rest = p + 1 - j;
      auto column = sums.col(j).tail(rest).array();
      column = (column - centre.tail(rest) * totals[j] - centred.tail(rest) * centre[j]) *
               inverse.tail(rest) * (inverse[j] / scaling.total);
    }
  }

  const FrameLines& X_;
};

}  // namespace fenchel
