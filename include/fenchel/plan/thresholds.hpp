// Where the planner's choices change. The sweep in benchmarks/ sets each choice beside the solvers
// that it passed over, and so shows whether these still hold.
#pragma once

#include "fenchel/core/types.hpp"

namespace fenchel::detail::threshold {

// Under a penalty with no blocks, a dearer Hessian loses to FISTA on easy problems.
inline constexpr double fista_hessian_passes = 10;
// At this pace a dual solver ends within a few epochs, before any Hessian could be built.
inline constexpr double easy_epochs_per_digit = 0.3;
// Beyond this pace `dual-newton` beats it on text, and beats L-BFGS too.
inline constexpr double weak_ridge_epochs = 30;
// Its products take several outputs for little more than the price of one. So with this many to a
// thread it solves them together, and then wins from this pace on.
inline constexpr Index shared_dual_outputs = 3;
inline constexpr double shared_weak_ridge_epochs = 10;
inline constexpr double shared_dual_models = 4;  // that it holds at once
// A level of a factor is loose if its rows have this many times the curvature of its ridge.
inline constexpr double loose_level = 30;
// Rows that are not contiguous cost little more to read while all of X is in the last cache.
inline constexpr double cached_bytes = 1e7;
// Where X is far larger than that cache, outputs gain more by sharing each read than by separate
// steps.
inline constexpr double shared_read_bytes = 1e8;
// With this many rows to a column, the outputs of least squares are better off with one Gram
// matrix.
inline constexpr Index gram_rows = 2;
// With this many columns to a row they are better off with one kernel, if it takes under these
// passes.
inline constexpr Index kernel_width = 4;
inline constexpr double shared_kernel_passes = 25;
// Huber's loss is all but non-smooth once the null objective is this many times delta squared.
inline constexpr double sharp_huber = 20;
// With this many columns to a row, CoCoA's messages are far smaller than the model.
inline constexpr Index cocoa_width = 5;

// The most epochs per digit at which it is tried. That estimate is a worst case, and shrinking
// beats it by most where the rows are nearly orthogonal, as wide and sparse ones are.
namespace dual_cd {
inline constexpr double wide_sparse = 1000;
inline constexpr double without_hessian = 100;
inline constexpr double wide_dense = 30;
inline constexpr double nearly_square = 10;
inline constexpr Index nearly_square_rows = 10;  // to a column
}  // namespace dual_cd

// The same under a ridge. The wider X is, the worse its rival, L-BFGS on a diagonal, does.
namespace miso {
inline constexpr double per_width = 10;  // times columns over rows
inline constexpr double least = 0.5;
inline constexpr double most = 30;
// Under this bound on the condition number, batch steps end before its half a dozen epochs do.
inline constexpr double least_condition = 200;
inline constexpr Index tall_rows = 5;  // to a column: the data then add the curvature that it needs
// A working set of fewer features has a Gram matrix, and needs no room for its columns.
inline constexpr double least_wanted_features = 1000;
}  // namespace miso

namespace softmax {
// With fewer columns a pass is mostly exponentials. With fewer coefficients an exact block for each
// class is cheap, and with a cheaper pass anything is.
inline constexpr Index least_columns = 50;
inline constexpr Index least_coefficients = 1500;
inline constexpr double least_pass = 2e5;
// Under a strong ridge, L-BFGS on a diagonal would have ended within these.
inline constexpr double most_block_passes = 25;
inline constexpr double matrices = 3;  // of p x p doubles, while the shared block is built
}  // namespace softmax

namespace budget {
// A first-order solver on trial gets these passes, or this share of an interior-point fit.
inline constexpr double trial_passes = 100;
inline constexpr double trial_share = 0.1;
inline constexpr double longest_dual_trial = 300;  // in passes: what `dual-newton` would take
inline constexpr double fista_trials = 2;  // no main solver comes between it and the interior point
// `dual-newton` ends within a few hundred passes' worth of work where it suits the data.
inline constexpr double dual_newton_passes = 2000;
// The main solver's share of an interior-point fit. A non-smooth loss is mostly hard, unless so
// many rows go to a column that they crowd around its breakpoint.
inline constexpr double smooth_share = 0.6;
inline constexpr double nonsmooth_share = 0.25;
inline constexpr double crowded_share = 1.5;
inline constexpr Index crowded_rows = 20;
// It gives way to `newton` after the steps that a fit by that takes, and these passes.
inline constexpr double newton_steps = 10;
inline constexpr double quadratic_newton_steps = 2;
inline constexpr double passes_before_newton = 50;
// The late stages are cut off only where they have plainly failed: at these multiples of their
// estimates, plus a wait that nobody notices.
inline constexpr double most_newton_steps = 100;
inline constexpr double interior_overrun = 50;
inline constexpr double polish_share = 20;
inline constexpr double short_wait = 3e8;
}  // namespace budget

}  // namespace fenchel::detail::threshold
