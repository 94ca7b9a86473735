/* Passes R's objects to the C interface. An R error unwinds without running any clean-up, so each
 * call keeps what it has made in a Call, which R_ExecWithCleanup releases however the call ends. */
#include <R.h>
#include <R_ext/Rdynload.h>
#include <Rinternals.h>
#include <fenchel.h>

typedef struct {
  SEXP x, first, second;
  int is_path;
  fenchel_matrix* matrix;
  fenchel_options* options;
  fenchel_result* result;
} Call;

static void release(void* data) {
  Call* call = data;
  fenchel_free_result(call->result);
  fenchel_free_options(call->options);
  fenchel_free_matrix(call->matrix);
}

static void check(int code) {
  if (code != FENCHEL_OK) Rf_errorcall(R_NilValue, "%s", fenchel_message());
}

static SEXP slot(SEXP x, const char* name) { return R_do_slot(x, Rf_install(name)); }

static int borrow_frame(SEXP x, fenchel_matrix** matrix) {
  const int cols = LENGTH(x), rows = cols > 0 ? LENGTH(VECTOR_ELT(x, 0)) : 0;
  const void** columns = (const void**)R_alloc(cols, sizeof(void*));
  int64_t* kinds = (int64_t*)R_alloc(cols, sizeof(int64_t));
  for (int j = 0; j < cols; ++j) {
    SEXP column = VECTOR_ELT(x, j);
    if (LENGTH(column) != rows) Rf_errorcall(R_NilValue, "the columns of x differ in length");
    columns[j] = Rf_isReal(column) ? (const void*)REAL_RO(column) : INTEGER_RO(column);
    kinds[j] = Rf_isFactor(column) ? Rf_nlevels(column)
               : Rf_isReal(column) ? FENCHEL_DOUBLES
                                   : FENCHEL_INTEGERS;
  }
  check(fenchel_frame(columns, kinds, rows, cols, 1, matrix));
  return rows;
}

/* Borrows a matrix of doubles, a dgCMatrix or a data frame, and returns its number of rows. */
static int borrow(SEXP x, fenchel_matrix** matrix) {
  if (Rf_inherits(x, "data.frame")) return borrow_frame(x, matrix);
  if (!Rf_isS4(x)) {
    check(fenchel_dense(REAL_RO(x), Rf_nrows(x), Rf_ncols(x), 0, FENCHEL_BY_COLUMNS, matrix));
    return Rf_nrows(x);
  }
  const int rows = INTEGER_ELT(slot(x, "Dim"), 0), cols = INTEGER_ELT(slot(x, "Dim"), 1);
  SEXP values = slot(x, "x"), indices = slot(x, "i"), offsets = slot(x, "p");
  if (XLENGTH(values) != XLENGTH(indices) || XLENGTH(offsets) - 1 != cols) {
    Rf_errorcall(R_NilValue, "x is not a valid dgCMatrix: its slots disagree in length");
  }
  check(fenchel_sparse(REAL_RO(values), INTEGER_RO(indices), INTEGER_RO(offsets), XLENGTH(values),
                       rows, cols, FENCHEL_BY_COLUMNS, matrix));
  return rows;
}

/* An array arrives transposed, which makes it row-major. */
static void set_option(fenchel_options* options, const char* name, SEXP value) {
  if (Rf_isString(value)) {
    check(fenchel_set_text(options, name, CHAR(Rf_asChar(value))));
  } else if (Rf_isMatrix(value)) {
    check(fenchel_set_array(options, name, REAL_RO(value), Rf_ncols(value), Rf_nrows(value)));
  } else {
    check(fenchel_set_number(options, name, Rf_asReal(value)));
  }
}

static void poll_for_interrupt(void* unused) {
  (void)unused;
  R_CheckUserInterrupt();
}

/* R_ToplevelExec stops R's jump before it crosses the C++ frames. */
static int is_interrupted(void* unused) { return !R_ToplevelExec(poll_for_interrupt, unused); }

static SEXP get_field(const fenchel_result* result, int64_t fit, const char* name, char kind) {
  if (kind == 'n') {
    double number;
    check(fenchel_get_number(result, fit, name, &number));
    return Rf_ScalarReal(number);
  }
  if (kind == 't') {
    const char* text;
    check(fenchel_get_text(result, fit, name, &text));
    return Rf_mkString(text);
  }
  int64_t rows, cols;
  check(fenchel_get_shape(result, fit, name, &rows, &cols));
  SEXP transposed = PROTECT(Rf_allocMatrix(REALSXP, (int)cols, (int)rows));
  check(fenchel_get_array(result, fit, name, REAL(transposed), rows * cols));
  UNPROTECT(1);
  return transposed;
}

/* Each letter of `kinds` says whether that field is a number, text or an array. */
static SEXP get_fields(const fenchel_result* result, int64_t fit, const char** names,
                       const char* kinds) {
  SEXP fields = PROTECT(Rf_mkNamed(VECSXP, names));
  for (int i = 0; kinds[i]; ++i)
    SET_VECTOR_ELT(fields, i, get_field(result, fit, names[i], kinds[i]));
  UNPROTECT(1);
  return fields;
}

static SEXP get_fit(const fenchel_result* result, int64_t fit) {
  const char* names[] = {"lambd",
                         "objective",
                         "gap",
                         "relative_gap",
                         "epochs",
                         "solver",
                         "status",
                         "coef",
                         "intercept",
                         "classes",
                         "warning",
                         "notice",
                         "unpenalised_factors",
                         "unseen",
                         ""};
  return get_fields(result, fit, names, "nnnnnttaaattaa");
}

static void set_options(Call* call) {
  SEXP options = call->second, names = Rf_getAttrib(options, R_NamesSymbol);
  check(fenchel_new_options(&call->options));
  check(fenchel_set_interrupt(call->options, is_interrupted, NULL));
  for (int i = 0; i < LENGTH(options); ++i) {
    set_option(call->options, CHAR(STRING_ELT(names, i)), VECTOR_ELT(options, i));
  }
}

static SEXP run_loss_values(void* data) {
  Call* call = data;
  set_options(call);
  SEXP values = PROTECT(Rf_duplicate(call->x));
  check(fenchel_loss_values(call->options, REAL_RO(call->first), REAL_RO(call->x), XLENGTH(values),
                            REAL(values)));
  UNPROTECT(1);
  return values;
}

static SEXP run_cox_deviance(void* data) {
  Call* call = data;
  SEXP y = call->first;
  double deviance;
  set_options(call);
  check(fenchel_cox_deviance(call->options, REAL_RO(y), Rf_ncols(y), Rf_nrows(y), REAL_RO(call->x),
                             &deviance));
  return Rf_ScalarReal(deviance);
}

static SEXP run_fit(void* data) {
  Call* call = data;
  SEXP y = call->first;
  borrow(call->x, &call->matrix);
  set_options(call);
  check((call->is_path ? fenchel_path : fenchel_solve)(call->matrix, REAL_RO(y), Rf_ncols(y),
                                                       Rf_nrows(y), call->options, &call->result));
  SEXP fits = PROTECT(Rf_allocVector(VECSXP, fenchel_fits(call->result)));
  for (int i = 0; i < LENGTH(fits); ++i) SET_VECTOR_ELT(fits, i, get_fit(call->result, i));
  UNPROTECT(1);
  return fits;
}

static SEXP run_summary(void* data) {
  const char* names[] = {
      "objective",      "gap",         "relative_gap", "observations", "clusters",
      "df_model",       "df_residual", "df_test",      "deviance",     "null_deviance",
      "log_likelihood", "aic",         "bic",          "cov",          "notes",
      "coef",           "std_error",   "error_bound",  "proven_zero",  "proven_nonzero",
      "covariance",     "aliased",     "separated",    "dispersion",   ""};
  Call* call = data;
  SEXP y = call->first;
  borrow(call->x, &call->matrix);
  set_options(call);
  check(fenchel_summarize(call->matrix, REAL_RO(y), Rf_ncols(y), Rf_nrows(y), call->options,
                          &call->result));
  return get_fields(call->result, 0, names, "nnnnnnnnnnnnnttaaaaaaaaa");
}

static SEXP run_scores(void* data) {
  Call* call = data;
  SEXP coef = call->first, intercept = call->second;
  const int rows = borrow(call->x, &call->matrix), outputs = Rf_nrows(coef);
  SEXP scores = PROTECT(Rf_allocMatrix(REALSXP, outputs, rows));
  check(fenchel_predict(call->matrix, REAL_RO(coef), Rf_ncols(coef), outputs, REAL_RO(intercept), 0,
                        REAL(scores)));
  UNPROTECT(1);
  return scores;
}

static SEXP fit(SEXP x, SEXP y, SEXP options, SEXP is_path) {
  Call call = {.x = x, .first = y, .second = options, .is_path = Rf_asLogical(is_path)};
  return R_ExecWithCleanup(run_fit, &call, release, &call);
}

static SEXP summary(SEXP x, SEXP y, SEXP options) {
  Call call = {.x = x, .first = y, .second = options};
  return R_ExecWithCleanup(run_summary, &call, release, &call);
}

static SEXP scores(SEXP x, SEXP coef, SEXP intercept) {
  Call call = {.x = x, .first = coef, .second = intercept};
  return R_ExecWithCleanup(run_scores, &call, release, &call);
}

static SEXP loss_values(SEXP scores, SEXP y, SEXP options) {
  Call call = {.x = scores, .first = y, .second = options};
  return R_ExecWithCleanup(run_loss_values, &call, release, &call);
}

static SEXP cox_deviance(SEXP scores, SEXP y, SEXP options) {
  Call call = {.x = scores, .first = y, .second = options};
  return R_ExecWithCleanup(run_cox_deviance, &call, release, &call);
}

static SEXP describe(SEXP loss, SEXP name) {
  const char* text;
  check(fenchel_describe_loss(CHAR(Rf_asChar(loss)), CHAR(Rf_asChar(name)), &text));
  return Rf_mkString(text);
}

void R_init_fenchel(DllInfo* dll) {
  static const R_CallMethodDef routines[] = {{"C_fit", (DL_FUNC)fit, 4},
                                             {"C_summary", (DL_FUNC)summary, 3},
                                             {"C_scores", (DL_FUNC)scores, 3},
                                             {"C_loss_values", (DL_FUNC)loss_values, 3},
                                             {"C_cox_deviance", (DL_FUNC)cox_deviance, 3},
                                             {"C_describe", (DL_FUNC)describe, 2},
                                             {NULL, NULL, 0}};
  R_registerRoutines(dll, NULL, routines, NULL, NULL);
  R_useDynamicSymbols(dll, FALSE);
}
