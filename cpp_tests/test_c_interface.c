/* The C interface, from C99. X has orthogonal columns with mean 0 and mean square 1/2, so that the
 * lasso's answer is w = 2 soft_threshold(X' y / 4, lambd), where X' y / 4 is (1, -1/4). */
#include <fenchel.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static int passed, failed;

static void check(int holds, const char* claim, int line) {
  holds ? ++passed : ++failed;
  if (!holds) printf("FAILED line %d: %s (last message: %s)\n", line, claim, fenchel_message());
}

#define CHECK(claim) check(claim, #claim, __LINE__)
#define OK(call) CHECK((call) == FENCHEL_OK)
#define REFUSED(call, words) \
  CHECK((call) == FENCHEL_BAD_ARGUMENT && strstr(fenchel_message(), words))

static const double by_rows[] = {1, 0, -1, 0, 0, 1, 0, -1};
static const double y[] = {5, 1, 2.5, 3.5};
static fenchel_matrix* X;
static fenchel_options* options;
static fenchel_result* result;

static int near(double a, double b) { return fabs(a - b) < 1e-6; }

static double number(int64_t fit, const char* name) {
  double value = NAN;
  OK(fenchel_get_number(result, fit, name, &value));
  return value;
}

static void check_lasso(int64_t fit, double first, double second) {
  double coef[2], intercept;
  OK(fenchel_get_array(result, fit, "coef", coef, 2));
  OK(fenchel_get_array(result, fit, "intercept", &intercept, 1));
  CHECK(near(coef[0], first) && near(coef[1], second) && near(intercept, 3));
  CHECK(number(fit, "converged") == 1 && number(fit, "gap") < 1e-6);
}

static void solves_on(fenchel_matrix* matrix) {
  fenchel_free_result(result);
  OK(fenchel_solve(matrix, y, 4, 1, options, &result));
  check_lasso(0, 1.8, -0.3);
  fenchel_free_matrix(matrix);
}

static void layouts(void) {
  const float padded[] = {1, -1, 0, 0, NAN, 0, 0, 1, -1, NAN};
  const double values[] = {1, -1, 1, -1};
  const int32_t columns[] = {0, 0, 1, 1}, row_starts[] = {0, 1, 2, 3, 4};
  const int64_t rows[] = {0, 1, 2, 3}, column_starts[] = {0, 2, 4};
  fenchel_matrix* other;
  OK(fenchel_set_number(options, "lambd", 0.1));
  OK(fenchel_dense(padded, 4, 2, 5, FENCHEL_BY_COLUMNS + FENCHEL_FLOAT32, &other));
  solves_on(other);
  OK(fenchel_sparse(values, columns, row_starts, 4, 4, 2, 0, &other));
  solves_on(other);
  OK(fenchel_sparse(values, rows, column_starts, 4, 4, 2, FENCHEL_BY_COLUMNS + FENCHEL_INDEX64,
                    &other));
  solves_on(other);
}

static void path(void) {
  const double lambds[] = {2, 0.5, 0.1};
  int64_t rows, cols;
  OK(fenchel_set_array(options, "lambds", lambds, 3, 1));
  REFUSED(fenchel_solve(X, y, 4, 1, options, &result), "only path");
  OK(fenchel_path(X, y, 4, 1, options, &result));
  CHECK(fenchel_fits(result) == 3 && number(1, "lambd") == 0.5);
  check_lasso(0, 0, 0);
  check_lasso(1, 1, 0);
  check_lasso(2, 1.8, -0.3);
  OK(fenchel_get_shape(result, 2, "coef", &rows, &cols));
  CHECK(rows == 2 && cols == 1);
}

static void certify_and_predict(void) {
  const double coef[] = {0, 0}, intercept = 3, exact[] = {2, -0.5};
  double scores[4];
  OK(fenchel_set_number(options, "lambd", 0.5));
  REFUSED(fenchel_certify(X, y, 4, 1, options, &result), "needs the option coef");
  OK(fenchel_set_array(options, "coef", coef, 2, 1));
  OK(fenchel_set_array(options, "intercept", &intercept, 1, 1));
  OK(fenchel_certify(X, y, 4, 1, options, &result));
  CHECK(near(number(0, "objective"), 1.0625));
  CHECK(number(0, "gap") >= 0.25 && number(0, "gap") < 0.26); /* the optimum is 0.8125 */
  REFUSED(fenchel_get_array(result, 0, "coef", scores, 4), "certificate");
  OK(fenchel_predict(X, exact, 2, 1, &intercept, 0, scores));
  CHECK(near(scores[0], y[0]) && near(scores[3], y[3]));
}

/* Without an intercept, the residuals of this model are 3 each, and X' X is 2 I. */
static void summarize(void) {
  const double coef[] = {2, -0.5}, second = 1;
  double values[2];
  OK(fenchel_set_text(options, "penalty", "none"));
  OK(fenchel_set_array(options, "coef", coef, 2, 1));
  OK(fenchel_set_array(options, "only", &second, 1, 1));
  REFUSED(fenchel_certify(X, y, 4, 1, options, &result), "only summarize");
  OK(fenchel_summarize(X, y, 4, 1, options, &result));
  CHECK(near(number(0, "deviance"), 36) && number(0, "df_residual") == 2);
  OK(fenchel_get_array(result, 0, "std_error", values, 2));
  CHECK(near(values[0], 3));
  OK(fenchel_get_array(result, 0, "error_bound", values, 2));
  CHECK(values[0] < 1e-6);
  fenchel_free_result(result);
  OK(fenchel_set_text(options, "cov", "HC3"));
  REFUSED(fenchel_summarize(X, y, 4, 1, options, &result), "unknown cov");
}

static void refusals(void) {
  fenchel_matrix* other = X;
  double one;
  REFUSED(fenchel_dense(NULL, 4, 2, 0, 0, &other), "values is NULL");
  CHECK(other == NULL);
  REFUSED(fenchel_dense(by_rows, -4, 2, 0, 0, &other), "(-4, 2)");
  REFUSED(fenchel_dense(by_rows, 4, 2, 1, 0, &other), "stride");
  REFUSED(fenchel_dense(by_rows, 4, 2, 0, 64, &other), "unknown flags");
  REFUSED(fenchel_set_number(options, "lambda", 1), "'lambd'");
  REFUSED(fenchel_set_number(options, "loss", 1), "must be text");
  REFUSED(fenchel_set_text(options, "tol", "small"), "one number");
  REFUSED(fenchel_set_number(options, "n_threads", 1.5), "whole number");
  REFUSED(fenchel_set_number(options, "standardize", NAN), "whole number");
  REFUSED(fenchel_set_number(NULL, "tol", 1), "options is NULL");
  REFUSED(fenchel_solve(X, y, 3, 1, options, &result), "3");
  REFUSED(fenchel_solve(X, y, 4, 0, options, &result), "no columns");
  REFUSED(fenchel_get_number(result, 0, "gap", &one), "result is NULL");
  OK(fenchel_set_number(options, "solver_options.colour", 1));
  REFUSED(fenchel_solve(X, y, 4, 1, options, &result), "'colour'");
  OK(fenchel_solve(X, y, 4, 1, NULL, &result));
  REFUSED(fenchel_get_number(result, 1, "gap", &one), "no fit 1");
  REFUSED(fenchel_get_array(result, 0, "coef", &one, 1), "capacity");
}

/* Lasts until a poll is due, and then gives the answer that `user` points to. */
static int slow_callback(void* user, double epochs, double objective, double gap) {
  const clock_t start = clock();
  CHECK(epochs >= 0 && objective > 0 && gap > 0);
  while (clock() - start < CLOCKS_PER_SEC / 8) continue;
  return *(int*)user;
}

static int always(void* user) { return user == NULL; }

static void stopping(void) {
  const double labels[] = {1, 0, 1, 1};
  const char* status = "";
  int stop = 0;
  OK(fenchel_set_text(options, "loss", "logistic"));
  OK(fenchel_set_text(options, "solver", "ista"));
  OK(fenchel_set_number(options, "lambd", 1e-3));
  OK(fenchel_set_callback(options, slow_callback, &stop));
  OK(fenchel_set_interrupt(options, always, NULL));
  CHECK(fenchel_solve(X, labels, 4, 1, options, &result) == FENCHEL_INTERRUPTED && !result);
  stop = 1;
  OK(fenchel_set_interrupt(options, NULL, NULL));
  OK(fenchel_solve(X, labels, 4, 1, options, &result));
  OK(fenchel_get_text(result, 0, "status", &status));
  CHECK(strcmp(status, "callback") == 0);
}

/* Without a penalty each pair of rows has its own slope: half the logarithm of its ratio. */
static void gamma_loss(void) {
  double coef[2], scores[4], losses[4];
  double intercept;
  const char* link;
  OK(fenchel_set_text(options, "loss", "gamma"));
  OK(fenchel_set_number(options, "lambd", 0));
  OK(fenchel_solve(X, y, 4, 1, options, &result));
  OK(fenchel_get_array(result, 0, "coef", coef, 2));
  OK(fenchel_get_array(result, 0, "intercept", &intercept, 1));
  CHECK(near(coef[0], log(5 / 1.0) / 2) && near(coef[1], log(2.5 / 3.5) / 2));
  OK(fenchel_describe_loss("gamma", "link", &link));
  OK(fenchel_predict(X, coef, 2, 1, &intercept, 1, scores));
  CHECK(strcmp(link, "log") == 0);
  CHECK(near(exp(scores[0]), sqrt(5) * (sqrt(5) + sqrt(2.5 * 3.5)) / 2));
  OK(fenchel_loss_values(options, y, scores, 4, losses));
  CHECK(near(losses[0], y[0] / exp(scores[0]) - 1 - log(y[0]) + scores[0]));
  REFUSED(fenchel_describe_loss("gamma", "colour", &link), "'link', 'scorer'");
}

int main(void) {
  void (*const tests[])(void) = {layouts,  path,     certify_and_predict, summarize,
                                 refusals, stopping, gamma_loss};
  OK(fenchel_dense(by_rows, 4, 2, 0, 0, &X));
  for (size_t i = 0; i < sizeof tests / sizeof *tests; ++i) {
    result = NULL;
    OK(fenchel_new_options(&options));
    OK(fenchel_set_text(options, "penalty", "l1"));
    OK(fenchel_set_number(options, "tol", 1e-12));
    tests[i]();
    fenchel_free_result(result);
    fenchel_free_options(options);
  }
  fenchel_free_matrix(X);
  printf("%d passed, %d failed\n", passed, failed);
  return failed != 0;
}
