// Chooses the form of the Hessian for each proximal Newton step, and builds it when that pays.
#pragma once

#include <memory>
#include <utility>

#include "fenchel/hessian/coordinate_forms.hpp"
#include "fenchel/hessian/gram_cache.hpp"
#include "fenchel/hessian/refresh_schedule.hpp"

namespace fenchel::detail {

// What one working set learns, for the next.
struct WorkingSetCache {
  GramCache grams;
  double cost_by_columns = 0;   // of the last quadratic model that was solved without its matrix
  double most_cost = infinity;  // of one quadratic model
  bool expects_face = false;
  bool needs_doubles = false;
  bool expects_reuse = false;  // as on a path, so that an exact matrix is worth more
};

class CoordinateHessianSource {
 public:
  CoordinateHessianSource(const Risk& risk, WorkingSetCache& cache, std::uint64_t seed)
      : risk_(risk),
        cache_(cache),
        sampler_(risk, seed),
        schedule_(risk, sampler_.passes() < 40 || !risk.X.shape().by_rows()) {
    if (sampler_.is_exact() || cache.expects_reuse) sampler_.use_doubles();
    wants_floats_ = !cache.expects_reuse && !cache.needs_doubles && !risk.X.shape().sparse &&
                    risk.X.shape().has_lines() && risk.n() > 2 * risk.p() &&
                    sampler_.passes() > dear_passes && sampler_.passes() < infinity;
  }

  // Returns whether the Hessian was built anew.
  bool update(const Evaluation& at) {
    const bool is_constant = risk_.loss.traits.quadratic;
    const bool by_columns = risk_.X.shape().order == Order::columns && !prefers_matrix();
    if (hessian_ && is_constant && is_exact_ && by_columns == is_by_columns_ && !lacks_digits())
      return false;
    Matrix h;
    risk_.model_curvature(at, h);
    const bool was_by_columns = std::exchange(is_by_columns_, by_columns);
    if (by_columns) {
      hessian_.reset();
      hessian_ = std::make_unique<ColumnHessian>(risk_, std::move(h));
      is_exact_ = is_current_ = true;
      return true;
    }
    Refresh refresh = schedule_.next(h, sampler_.passes());
    // Where the model costs more to minimise than to build, it may as well be current.
    const bool is_cheap = sampler_.is_exact() && matrix_cost() < 3 * last_cost_;
    if (was_by_columns || (refresh != Refresh::better && is_cheap) || is_cached())
      refresh = Refresh::full;
    is_current_ = refresh != Refresh::none;
    if (is_current_) build(refresh, h);
    return is_current_;
  }

  void restart() { schedule_.restart(false); }
  void record(double decrement, double cost) {
    schedule_.record(decrement);
    last_cost_ = cost;
    const double before = std::exchange(last_decrement_, decrement);
    if (is_cached() && !is_by_columns_ && cache_.grams.is_rough() &&
        decrement > rough_rate * before) {
      cache_.needs_doubles = true;
      wants_floats_ = false;
    }
    if (is_by_columns_) cache_.cost_by_columns = cost;
  }

  Hessian& hessian() const { return *hessian_; }
  bool is_diagonal() const { return is_diagonal_; }
  // Whether it is the risk's own Hessian at the last point, so that BFGS has nothing to add.
  bool is_true() const {
    return is_exact_ && (is_current_ || risk_.loss.traits.quadratic) &&
           risk_.loss.traits.is_separable();
  }
  double scale() const { return is_exact_ || is_diagonal_ ? 1 : 1 / sampler_.step_scale(); }
  // What minimising one model may cost before it is better to try another form, or a new model.
  double budget() const {
    const double usual = std::min(3e6 + 300 * hessian_->cycle_cost, cache_.most_cost);
    return is_by_columns_ ? std::min(usual, matrix_cost() + 20 * hessian_->cycle_cost) : usual;
  }

 private:
  // A Gram matrix in floats takes half the time, and the fit a step or two more.
  static constexpr double dear_passes = 8;
  // Decrements that fall more slowly show columns too nearly dependent for floats.
  static constexpr double rough_rate = 0.01;

  bool lacks_digits() const {
    return !is_by_columns_ && cache_.needs_doubles && cache_.grams.is_rough();
  }

  bool is_cached() const {
    if (risk_.X.shape().access == Access::products && sampler_.passes() > 40) return false;
    return risk_.loss.traits.quadratic && sampler_.blocks() > 0 &&
           (sampler_.is_exact() || cache_.expects_reuse);
  }

  double matrix_cost() const {
    const double cost = sampler_.passes() * risk_.pass_cost();
    // A cached matrix is in double precision, and on a path it serves many models.
    return !is_cached()           ? cost
           : cache_.expects_reuse ? cost / 4 + cost::cholesky(risk_.p())
                                  : 2 * cost;
  }

  // A cycle through the matrix has to be cheaper than one through the columns, or the exact step on
  // a face has to be needed.
  bool prefers_matrix() const {
    const double pass = risk_.pass_cost();
    if (sampler_.blocks() < (risk_.loss.traits.quadratic ? 1 : risk_.k())) return false;
    return matrix_cost() < std::max(15 * pass, cache_.cost_by_columns);
  }

  void build(Refresh refresh, const Matrix& h) {
    hessian_.reset();
    is_diagonal_ = refresh == Refresh::diagonal;
    if (refresh == Refresh::better) {
      sampler_.use_doubles();
      sampler_.use_more_rows(3);
    }
    is_exact_ =
        !is_diagonal_ && (is_cached() || (sampler_.is_exact() && sampler_.blocks() == risk_.k()));
    if (is_diagonal_) {
      hessian_ = std::make_unique<DiagonalHessian>(risk_, h);
      return;
    }
    std::unique_ptr<GramHessian> gram;
    for (Index output = 0; output < sampler_.blocks(); ++output) {
      const Scatter fresh = is_cached() ? Scatter() : sampler_.block(h, output);
      const Scatter& block = is_cached() ? cache_.grams.scatter(risk_, wants_floats_) : fresh;
      const bool has_own_centre = sampler_.blocks() == 1 || !risk_.has_intercept;
      if (!gram)
        gram = std::make_unique<GramHessian>(has_own_centre ? block.mean : risk_.moments().mean,
                                             risk_.k());
      gram->add(risk_.context, block);
    }
    hessian_ = std::move(gram);
  }

  const Risk& risk_;
  WorkingSetCache& cache_;
  HessianSampler sampler_;
  RefreshSchedule schedule_;
  std::unique_ptr<Hessian> hessian_;
  bool is_by_columns_ = false;
  bool is_diagonal_ = false;
  bool is_exact_ = false;    // from all rows, for each output
  bool is_current_ = false;  // built at the last point
  bool wants_floats_ = false;
  double last_cost_ = 0;
  double last_decrement_ = infinity;
};

}  // namespace fenchel::detail
