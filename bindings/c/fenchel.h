/* The C interface of fenchel. docs/c-and-r.md describes it.
 *
 * Types are opaque, and options and results go by name, so new ones break no compiled caller.
 * Arrays are borrowed, never written to, and row-major unless an order is given. */
#ifndef FENCHEL_H
#define FENCHEL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

typedef struct fenchel_matrix fenchel_matrix;
typedef struct fenchel_options fenchel_options;
typedef struct fenchel_result fenchel_result;

/* What every function that returns an int returns. After a failure, a new object is NULL. */
enum {
  FENCHEL_OK = 0,
  FENCHEL_BAD_ARGUMENT = 1,
  FENCHEL_INTERRUPTED = 2,
  FENCHEL_OUT_OF_MEMORY = 3,
  FENCHEL_INTERNAL_ERROR = 4
};

/* Describes this thread's latest failure, and is valid until its next. */
const char* fenchel_message(void);

/* Add these up to describe a matrix. 0 is doubles stored by rows, with 32-bit indices if sparse. */
enum { FENCHEL_BY_COLUMNS = 1, FENCHEL_FLOAT32 = 2, FENCHEL_INDEX64 = 4 };

/* `stride` is the number of entries from one stored line to the next; 0 means that they touch. */
int fenchel_dense(const void* values, int64_t rows, int64_t cols, int64_t stride, int layout,
                  fenchel_matrix** X);
/* CSR, or CSC. `offsets` has an entry for each stored line, and one more. Indices start at 0. */
int fenchel_sparse(const void* values, const void* indices, const void* offsets, int64_t entries,
                   int64_t rows, int64_t cols, int layout, fenchel_matrix** X);
/* A data frame, with an array for each of its `cols` columns. A kind above 0 is a factor with that
 * many levels, whose codes are int32_t and start at `first_code`. It has a coefficient for each. */
enum { FENCHEL_DOUBLES = 0, FENCHEL_INTEGERS = -1 };
int fenchel_frame(const void* const* columns, const int64_t* kinds, int64_t rows, int64_t cols,
                  int first_code, fenchel_matrix** X);
void fenchel_free_matrix(fenchel_matrix* X);

int fenchel_new_options(fenchel_options** options);
int fenchel_set_text(fenchel_options* options, const char* name, const char* text);
/* A flag is 0 or 1. A solver's own options have names such as "solver_options.memory". */
int fenchel_set_number(fenchel_options* options, const char* name, double number);
/* The array must outlive the calls that use these options. */
int fenchel_set_array(fenchel_options* options, const char* name, const double* values,
                      int64_t rows, int64_t cols);
/* Runs at each check of the gap. Any answer but 0 ends the fit, with the status "callback". */
int fenchel_set_callback(fenchel_options* options,
                         int (*callback)(void* user, double epochs, double objective, double gap),
                         void* user);
/* Polled often, on the calling thread. Any answer but 0 fails the call: FENCHEL_INTERRUPTED. */
int fenchel_set_interrupt(fenchel_options* options, int (*interrupted)(void* user), void* user);
void fenchel_free_options(fenchel_options* options);

/* y has `y_cols` entries for each of its `y_rows` rows. NULL options are the defaults. */
int fenchel_solve(const fenchel_matrix* X, const double* y, int64_t y_rows, int64_t y_cols,
                  const fenchel_options* options, fenchel_result** result);
/* One fit for each lambd. The penalty defaults to "l1". */
int fenchel_path(const fenchel_matrix* X, const double* y, int64_t y_rows, int64_t y_cols,
                 const fenchel_options* options, fenchel_result** result);
/* The objective and gaps of the options "coef" and "intercept". Without the second, the problem
 * has no intercept. */
int fenchel_certify(const fenchel_matrix* X, const double* y, int64_t y_rows, int64_t y_cols,
                    const fenchel_options* options, fenchel_result** result);
/* Their standard errors and error bounds, by the options "cov", "clusters" and "only". */
int fenchel_summarize(const fenchel_matrix* X, const double* y, int64_t y_rows, int64_t y_cols,
                      const fenchel_options* options, fenchel_result** result);
/* Writes X coef + intercept to `scores`, which has `outputs` entries for each row of X. */
int fenchel_predict(const fenchel_matrix* X, const double* coef, int64_t features, int64_t outputs,
                    const double* intercept, int n_threads, double* scores);
/* Whether this loss takes y as class labels. */
int fenchel_classifies(const char* loss, int* answer);
/* The "link" that turns this loss's scores into predictions, its default "scorer", or the kind of
 * its "target". */
int fenchel_describe_loss(const char* loss, const char* name, const char** text);
/* Writes the options' regression loss, less its floor, at `count` targets and scores to `values`.
 */
int fenchel_loss_values(const fenchel_options* options, const double* y, const double* scores,
                        int64_t count, double* values);
/* The deviance of the partial likelihood at a score for each row of y, under the options' ties,
 * strata and weights. */
int fenchel_cox_deviance(const fenchel_options* options, const double* y, int64_t y_rows,
                         int64_t y_cols, const double* scores, double* deviance);

/* Fits are numbered from 0, and only a path has more than one. NULL has none. */
int64_t fenchel_fits(const fenchel_result* result);
int fenchel_get_number(const fenchel_result* result, int64_t fit, const char* name, double* number);
/* The text lives as long as the result. */
int fenchel_get_text(const fenchel_result* result, int64_t fit, const char* name,
                     const char** text);
int fenchel_get_shape(const fenchel_result* result, int64_t fit, const char* name, int64_t* rows,
                      int64_t* cols);
/* Copies an array to `values`, which has room for `capacity` entries. */
int fenchel_get_array(const fenchel_result* result, int64_t fit, const char* name, double* values,
                      int64_t capacity);
void fenchel_free_result(fenchel_result* result);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
