// The weighted mean loss as a function of the model: the one seam between the data and the solvers.
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "fenchel/core/compensated.hpp"
#include "fenchel/core/model.hpp"
#include "fenchel/matrix/costs.hpp"
#include "fenchel/matrix/local/views.hpp"
#include "fenchel/risk/samples.hpp"

namespace fenchel::detail {

struct Evaluation {
  double excess = 0;  // the risk less its floor
  Matrix scores;
  Matrix slopes;
  Model gradient;
};

class Risk {
 public:
  // Gets the targets of a block of rows and the block itself, and may return a number to add up.
  struct Visit : std::function<double(Range rows, ConstView y, View block)> {
    template <std::invocable<Range, ConstView, View> Job>
    Visit(Job job)
        : function([job](Range rows, ConstView y, View block) -> double {
            if constexpr (std::is_void_v<decltype(job(rows, y, block))>)
              return job(rows, y, block), 0;
            else
              return double(job(rows, y, block));
          }) {}
  };

  Risk(const Context& context, const Design& X, const Samples& samples, bool has_intercept)
      : context(context),
        X(X),
        samples(samples),
        loss(samples.loss),
        has_intercept(has_intercept) {}

  // The same samples on another matrix, such as some of the columns.
  Risk on(const Design& other) const { return {context, other, samples, has_intercept}; }

  // The same matrix under other samples with the same weights.
  Risk with(const Context& other_context, const Samples& other) const {
    Risk risk(other_context, X, other, has_intercept);
    risk.statistics_ = statistics_;
    return risk;
  }

  Index n() const { return X.rows(); }
  // The length of an array over the samples: less than n where processes share them.
  Index held_rows() const { return samples.size(); }
  Index p() const { return X.cols(); }
  Index k() const { return samples.outputs(); }
  // All that has been counted in this context, in the units of `cost`.
  double work() const { return context.work() + passes() * pass_cost(); }
  double passes() const { return context.reads() / double(std::max<Index>(X.shape().entries, 1)); }
  double pass_cost() const { return cost::pass(X.shape(), k()); }
  Model zero_model() const { return {p(), k()}; }

  // One read of X. Each block starts as X w + b, or as 0 without a model. If `adjoint` is given it
  // becomes [X 1]' S times what `visit` leaves in the blocks, where S holds the weights.
  double pass(const Model* model, Model* adjoint, const Visit& visit) const {
    // The sum of each column of the blocks, and last that of `visit`.
    struct Sums {
      std::vector<Compensated> values;
      Matrix buffer;
      void operator+=(const Sums& other) {
        for (std::size_t c = 0; c < values.size(); ++c) values[c] += other.values[c];
      }
    };
    PerWorker<Sums> sums(context.threads(),
                         [&] { return Sums{std::vector<Compensated>(k() + 1), {}}; });
    if (adjoint && (adjoint->empty() || adjoint->features() != p())) *adjoint = zero_model();
    const auto on_block = [&](Range rows, View block, Index worker) {
      if (model && has_intercept) add_to_rows(block, model->intercept().data());
      sums[worker].values[k()] += visit(rows, samples.targets(rows, sums[worker].buffer), block);
      if (!adjoint) return;
      samples.weights().scale(block, rows.begin);
      if (!has_intercept) return;
      const RowVector columns = column_sums(read(block));
      for (Index c = 0; c < k(); ++c) sums[worker].values[c] += columns[c];
    };
    const bool multiplies = model && (flat(model->coef()) != 0).any();
    X.pass(context, {k(), multiplies ? model->coef().data() : nullptr,
                     adjoint ? adjoint->coef().data() : nullptr, on_block,
                     samples.weights().is_uniform() ? nullptr : samples.weights().data()});
    const Sums both = sums.total();
    RowVector all =
        RowVector::NullaryExpr(k() + 1, [&](Index c) { return both.values[c].value(); });
    allreduce(samples.communicator(), all);
    if (adjoint) adjoint->intercept() = all.head(k());
    return all[k()];
  }

  // Goes through the samples without X. The block is scratch space.
  double for_samples(const Visit& visit) const {
    return total(samples.communicator(), for_held(visit));
  }

  // The same for the rows held here, without a message to any other process.
  double for_held(const Visit& visit) const {
    struct Sum {
      Compensated total;
      Matrix buffer;
      Matrix block;
      void operator+=(const Sum& other) { total += other.total; }
    };
    PerWorker<Sum> sums(context.threads(), [] { return Sum(); });
    for_row_blocks(context, held_rows(), k(), [&](Range rows, Index worker) {
      Sum& own = sums[worker];
      own.block.resize(rows.size(), k());
      own.total += visit(rows, samples.targets(rows, own.buffer), view(own.block));
    });
    return sums.total().total.value();
  }

  // The weighted sum of the terms that `fill` puts in each block.
  double mean(const Visit& fill) const {
    return for_samples([&](Range rows, ConstView y, View block) {
      fill(rows, y, block);
      return samples.weighted_sum(rows, block);
    });
  }

  // An array over the held samples, which `fill` makes a block at a time.
  Matrix by_sample(const Visit& fill) const {
    Matrix all;
    allocate(all, held_rows(), k());
    for_held([&](Range rows, ConstView y, View) { fill(rows, y, rows_of(all, rows)); });
    return all;
  }

  // These values of each process that holds samples.
  std::vector<double> allgather(const std::vector<double>& own) const {
    return fenchel::allgather(samples.communicator(), own);
  }

  // The value and the gradient in one read. Given `dual`, that stands in the gradient for the
  // slopes.
  void evaluate(const Model& model, Evaluation& out, const Matrix* dual = nullptr) const {
    if (samples.likelihood()) {  // no slope is known before the last score is
      predict(model, out.scores);
      evaluate_scores(out);
      return correlate(dual ? *dual : out.slopes, out.gradient);
    }
    allocate(out.scores, held_rows(), k());
    allocate(out.slopes, held_rows(), k());
    out.excess = pass(&model, &out.gradient, [&](Range rows, ConstView y, View block) {
      samples.finish_scores(rows, block);
      flat(rows_of(out.scores, rows)) = flat(block);
      const double excess = evaluate_block(rows, y, block, out);
      flat(block) = flat(rows_of(dual ? *dual : std::as_const(out.slopes), rows));
      return excess;
    });
  }

  // Fills in the value and the slopes from the scores.
  void evaluate_scores(Evaluation& out) const {
    allocate(out.slopes, held_rows(), k());
    if (samples.likelihood()) {
      const Hazards hazards = hazards_at(out.scores);
      out.excess = hazards.excess();
      flat(out.slopes) = hazards.slopes();
      return;
    }
    out.excess = for_samples(
        [&](Range rows, ConstView y, View block) { return evaluate_block(rows, y, block, out); });
  }

  // For a loss that couples the rows.
  Hazards hazards_at(const Matrix& scores) const {
    context.count_work(hazard_cost * double(n()));
    return {*samples.likelihood(), scores.data()};
  }

  // X w + b + offset.
  void predict(const Model& model, Matrix& scores) const {
    allocate(scores, held_rows(), k());
    pass(&model, nullptr, [&](Range rows, ConstView, View block) {
      samples.finish_scores(rows, block);
      flat(rows_of(scores, rows)) = flat(block);
    });
  }

  // All of an evaluation but the gradient.
  Evaluation value_at(const Model& model) const {
    Evaluation at;
    predict(model, at.scores);
    evaluate_scores(at);
    return at;
  }

  // How far a step moves each score. Rows without weight stay where they are.
  Matrix moves_of(const Model& step) const {
    Matrix moves(held_rows(), k());
    pass(&step, nullptr, [&](Range rows, ConstView, View block) {
      samples.clear_weightless(rows, block);
      flat(rows_of(moves, rows)) = flat(block);
    });
    return moves;
  }

  // [X 1]' S u.
  void correlate(const Matrix& u, Model& out) const {
    pass(nullptr, &out,
         [&](Range rows, ConstView, View block) { flat(block) = flat(rows_of(u, rows)); });
  }

  // The Hessian at the point whose slopes are u, plus a ridge, times a direction.
  Model hessian_times(const Matrix& u, const PerItem& ridge, Model direction) const {
    Model product;
    pass(&direction, &product, [&](Range rows, ConstView y, View block) {
      loss.apply_curvature(y, rows_of(u, rows), block);
    });
    ridge.scale(direction.coef());
    product.coef() += direction.coef();
    return product;
  }

  // The same for a loss that couples the rows, which has no curvature along the intercept.
  Model hessian_times(const Hazards& at, const PerItem& ridge, Model direction) const {
    context.count_work(hazard_cost * double(n()));
    Model product;
    correlate(Matrix(at.hessian_times(flat(moves_of(direction)))), product);
    product.intercept().setZero();
    ridge.scale(direction.coef());
    product.coef() += direction.coef();
    return product;
  }

  // The diagonal curvature of each sample for a Newton step.
  void model_curvature(const Evaluation& at, Matrix& h) const {
    allocate(h, held_rows(), k());
    for_held([&](Range rows, ConstView y, View) {
      loss.model_curvature(y, rows_of(at.scores, rows), rows_of(at.slopes, rows), rows_of(h, rows));
    });
  }

  // The weighted mean over the samples of the squared norm of a row of `values`.
  double mean_square(const Matrix& values) const {
    return mean([&](Range rows, ConstView, View block) {
      flat(block) = flat(rows_of(values, rows)).square();
    });
  }

  // Statistics of X, each computed when it is first asked for.
  const Moments& moments() const {
    if (!statistics_->moments) statistics_->moments = X.moments(context, samples.weights());
    return *statistics_->moments;
  }
  // What the intercept takes out of each column.
  Vector centre() const { return has_intercept ? moments().mean : Vector::Zero(p()); }
  // Each column's mean square about that.
  Vector spreads() const { return has_intercept ? moments().variance : moments().squares(); }
  bool knows_moments() const { return statistics_->moments.has_value(); }
  // The levels of a one-hot factor that has most of the columns, if there is one.
  Range largest_factor() const {
    if (!statistics_->factor) statistics_->factor = X.largest_factor();
    return *statistics_->factor;
  }
  // The squared norms of the stored lines, if checking X gives them; otherwise empty.
  const Vector& line_squares() const {
    if (!statistics_->line_squares) statistics_->line_squares = X.validate(context);
    return *statistics_->line_squares;
  }

  // Refuses an X that is malformed or not finite, with a pass that most fits need anyway.
  void validate() const {
    if (line_squares().size() > 0) return;
    const Eigen::ArrayXd sizes = moments().mean.array().abs() + moments().variance.array().sqrt();
    if ((sizes < 1e130).all()) return;
    if (X.lines()) return require_finite_lines(*X.lines(), {0, X.shape().lines()});
    for (Index j = 0; j < p(); ++j)
      require(sizes[j] <= largest_value,
              "X contains NaN, infinity or a value too large to square in column ", j);
  }

  const Context& context;
  const Design& X;
  const Samples& samples;
  const Loss& loss;
  const bool has_intercept;

 private:
  static constexpr double hazard_cost = 12;  // for each row: an exp, and sweeps there and back

  double evaluate_block(Range rows, ConstView y, View scratch, Evaluation& out) const {
    loss.evaluate(y, read(rows_of(out.scores, rows)), scratch, rows_of(out.slopes, rows));
    return samples.weighted_sum(rows, scratch);
  }

  struct Statistics {
    std::optional<Moments> moments;
    std::optional<Vector> line_squares;
    std::optional<Range> factor;
  };
  std::shared_ptr<Statistics> statistics_ = std::make_shared<Statistics>();
};

}  // namespace fenchel::detail
