// The planner, which needs no data: a table of problems, each with the stages that it should get.
#include <string>

#include "check.hpp"
#include "fenchel/plan/planner.hpp"

namespace test_plan {

using namespace fenchel;
using namespace fenchel::detail;

Shape dense(Index n, Index p, Access access = Access::lines) {
  return {.rows = n, .cols = p, .entries = n * p, .entry_bytes = 8, .access = access};
}
Shape sparse(Index n, Index p, Index per_row, Order order = Order::rows) {
  return {n, p, order, true, n * per_row, 12};
}

const LossTraits square{.quadratic = true};
const LossTraits logistic{.target = Target::class_or_rest, .curvature_bound = 0.25};
const LossTraits softmax{
    .target = Target::classes, .curvature_bound = 0.5, .couples_outputs = true};
const LossTraits poisson{.target = Target::count, .curvature_bound = infinity};
const LossTraits hinge{.slope_bound = 1, .smooth = false, .piecewise = true};
const LossTraits huber{.slope_bound = 1, .piecewise = true};

const PenaltyTraits ridge{.has_ridge = true};
const PenaltyTraits l1{.smooth = false, .selects = true};
const PenaltyTraits fused{.smooth = false, .separable = false, .has_blocks = false};

std::string stages_of(const ProblemTraits& problem) {
  std::string names;
  for (const Stage& stage : plan_fit(problem))
    names += (names.empty() ? "" : " ") + std::string(stage.solver);
  return names;
}

void each_kind_of_problem_gets_its_stages() {
  struct Row {
    const char* kind;
    ProblemTraits problem;
    const char* stages;
  };
  const Shape tall = dense(100'000, 50);
  const Shape text = sparse(20'000, 60'000, 100);
  const Row table[] = {
      {"a tall ridge",
       {.shape = tall,
        .loss = logistic,
        .hessian_passes = 1,
        .newton_step = 1e7,
        .interior_cost = 1e9},
       "quasi-newton newton interior-point quasi-newton"},
      {"many classes on dense features",
       {.shape = dense(50'000, 768), .outputs = 100, .loss = softmax, .is_ridge_softmax = true},
       "softmax-newton quasi-newton"},
      {"the same on too many features for a scatter matrix",
       {.shape = dense(500, 20'000), .outputs = 100, .loss = softmax, .is_ridge_softmax = true},
       "quasi-newton"},
      {"and on a small X",
       {.shape = dense(150, 4), .outputs = 3, .loss = softmax, .is_ridge_softmax = true},
       "quasi-newton"},
      {"a tall lasso",
       {.shape = tall, .loss = square, .penalty = l1, .interior_cost = 1e9},
       "cd interior-point cd"},
      {"text under a weak ridge",
       {.shape = text, .loss = logistic, .penalty = ridge, .epochs_per_digit = 500},
       "dual-newton quasi-newton"},
      {"the same with more rows than columns",
       {.shape = sparse(20'000, 5000, 80),
        .loss = logistic,
        .penalty = ridge,
        .epochs_per_digit = 500},
       "quasi-newton dual-newton quasi-newton"},
      {"a hinge on text under a weak ridge",
       {.shape = text, .loss = hinge, .penalty = ridge, .epochs_per_digit = 500},
       "dual-newton multipliers"},
      {"a hinge on text under a strong ridge",
       {.shape = text, .loss = hinge, .penalty = ridge, .epochs_per_digit = 2},
       "dual-cd dual-newton multipliers"},
      {"a weak ridge on tall sparse rows",
       {.shape = sparse(1'000'000, 50'000, 80),
        .loss = logistic,
        .penalty = ridge,
        .epochs_per_digit = 500},
       "quasi-newton"},
      {"text under a strong ridge",
       {.shape = text, .loss = logistic, .epochs_per_digit = 2},
       "miso quasi-newton"},
      {"text under so strong a ridge that a few batch steps do",
       {.shape = text, .loss = logistic, .penalty = ridge, .epochs_per_digit = 1e-3},
       "quasi-newton"},
      {"the same by columns",
       {.shape = sparse(20'000, 60'000, 100, Order::columns), .loss = logistic},
       "quasi-newton"},
      {"the same with unbounded curvature",
       {.shape = text, .loss = poisson, .epochs_per_digit = 2},
       "quasi-newton"},
      {"sparse rows with a cheap Hessian",
       {.shape = sparse(30'000, 120, 14),
        .loss = logistic,
        .epochs_per_digit = 0.1,
        .hessian_passes = 2},
       "quasi-newton"},
      {"l1 on text", {.shape = text, .loss = logistic, .penalty = l1}, "cd"},
      {"l1 on rows too many to gather columns from",
       {.shape = sparse(1'000'000, 50'000, 80), .loss = logistic, .penalty = l1},
       "miso cd"},
      {"the same where few features are wanted",
       {.shape = sparse(1'000'000, 50'000, 80),
        .loss = logistic,
        .penalty = l1,
        .wanted_features = 200},
       "cd"},
      {"several labels on text",
       {.shape = text, .outputs = 5, .loss = logistic, .penalty = ridge, .epochs_per_digit = 20},
       "dual-newton quasi-newton"},
      {"a squared hinge on a factor whose rare levels are loose",
       {.shape = sparse(20'000, 3000, 5),
        .loss = {.piecewise = true},
        .penalty = ridge,
        .newton_step = 1e7,
        .has_loose_levels = true,
        .has_factors = true},
       "newton"},
      {"an easy hinge",
       {.shape = text, .loss = hinge, .epochs_per_digit = 50},
       "dual-cd multipliers"},
      {"a hard hinge",
       {.shape = tall, .loss = hinge, .epochs_per_digit = 50, .interior_cost = 1e9},
       "multipliers interior-point multipliers"},
      {"Huber's loss with a wide delta",
       {.shape = tall, .loss = huber, .null_excess = 1},
       "quasi-newton"},
      {"and with a narrow one", {.shape = tall, .loss = huber, .null_excess = 100}, "multipliers"},
      {"a fused lasso with a cheap Hessian",
       {.shape = tall, .loss = square, .penalty = fused, .sampled_passes = 1},
       "prox-newton"},
      {"and with a dear one",
       {.shape = dense(500, 5000), .loss = square, .penalty = fused, .interior_cost = 1e9},
       "fista interior-point prox-newton"},
      {"a device",
       {.shape = dense(100'000, 50, Access::rows), .loss = logistic, .newton_step = 1e7},
       "quasi-newton newton"},
      {"a wide X split by columns",
       {.shape = dense(100, 5000, Access::columns),
        .loss = square,
        .penalty = l1,
        .suits_cocoa = true},
       "cocoa"},
      {"a tall one",
       {.shape = dense(5000, 100, Access::columns),
        .loss = square,
        .penalty = l1,
        .suits_cocoa = true},
       "cd"},
  };
  for (const Row& row : table) {
    test::subject = std::string(row.kind) + ": " + stages_of(row.problem);
    CHECK(stages_of(row.problem) == row.stages);
  }
}

// A stage without a budget would keep the later ones from ever starting, unless it stalled.
void only_the_last_stage_may_lack_a_budget() {
  for (const LossTraits& loss : {square, logistic, hinge}) {
    for (const PenaltyTraits& penalty : {ridge, l1, fused}) {
      const Plan plan = plan_fit({.shape = sparse(5000, 2000, 30),
                                  .loss = loss,
                                  .penalty = penalty,
                                  .epochs_per_digit = 0.1,
                                  .newton_step = loss.smooth && penalty.smooth ? 1e8 : infinity,
                                  .interior_cost = 1e9});
      for (const Stage& stage : std::span(plan).first(plan.size() - 1))
        CHECK(stage.budget > 0 && stage.budget < infinity);
    }
  }
}

void processes_that_share_x_get_no_budgets() {
  for (const Stage& stage :
       plan_fit({.shape = dense(100'000, 50, Access::rows), .newton_step = 1e7}))
    CHECK(stage.budget == infinity);
}

void outputs_split_unless_they_share_something() {
  CHECK(splits_outputs(dense(10'000, 100), 5, logistic, ridge));
  CHECK(splits_outputs(dense(100, 10'000), 5, square, l1));
  CHECK(!splits_outputs(dense(10'000, 100), 5, square, l1));          // one Gram matrix
  CHECK(!splits_outputs(dense(100, 10'000), 5, logistic, ridge));     // one kernel
  CHECK(!splits_outputs(dense(1'000'000, 100), 5, logistic, ridge));  // each read of X
  CHECK(may_share_dual_newton(sparse(5000, 20'000, 100), 8, 2));
  CHECK(!may_share_dual_newton(sparse(5000, 20'000, 100), 8, 8));  // each has a thread
}

const test::Suite suite("plan", {TEST(each_kind_of_problem_gets_its_stages),
                                 TEST(only_the_last_stage_may_lack_a_budget),
                                 TEST(processes_that_share_x_get_no_budgets),
                                 TEST(outputs_split_unless_they_share_something)});

}  // namespace test_plan
