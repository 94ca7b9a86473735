/* Fits a lasso, and prints its certificate. */
#include <fenchel.h>
#include <stdio.h>

int main(void) {
  const double values[5][3] = {{1, 2, 0}, {0, 1, 1}, {3, 1, 0}, {2, 2, 1}, {4, 0, 1}};
  const double y[5] = {2.1, 0.2, 5.9, 4.0, 8.1};
  fenchel_matrix* X = NULL;
  fenchel_options* options = NULL;
  fenchel_result* result = NULL;
  double objective, gap, coef[3], converged = 0;

  if (fenchel_dense(values, 5, 3, 0, 0, &X) || fenchel_new_options(&options) ||
      fenchel_set_text(options, "penalty", "l1") || fenchel_set_number(options, "lambd", 0.1) ||
      fenchel_solve(X, y, 5, 1, options, &result) ||
      fenchel_get_number(result, 0, "objective", &objective) ||
      fenchel_get_number(result, 0, "gap", &gap) || fenchel_get_array(result, 0, "coef", coef, 3) ||
      fenchel_get_number(result, 0, "converged", &converged)) {
    fprintf(stderr, "%s\n", fenchel_message());
  } else {
    printf("objective %.10f, gap %.1e\n", objective, gap);
    printf("coef %.3f %.3f %.3f\n", coef[0], coef[1], coef[2]);
  }

  fenchel_free_result(result);
  fenchel_free_options(options);
  fenchel_free_matrix(X);
  return converged ? 0 : 1;
}
