// Checks a C caller's pointers and sizes, and turns each exception into a code and a message.
#include "fenchel.h"

#include <array>
#include <cstdio>
#include <new>

#include "../shared/layout.hpp"
#include "../shared/survival.hpp"
#include "options.hpp"
#include "results.hpp"

using namespace fenchel;

struct fenchel_matrix {
  std::unique_ptr<Design> design;
};
struct fenchel_options {
  c::NamedOptions named;
};
struct fenchel_result {
  c::NamedResults named;
};

namespace {

// Fixed in size, so that reporting a failure cannot fail.
thread_local std::array<char, 1024> message{};

int fail(int code, const char* why) noexcept {
  std::snprintf(message.data(), message.size(), "%s", why);
  return code;
}

template <class Job>
int guarded(Job job) noexcept {
  try {
    job();
    return FENCHEL_OK;
  } catch (const std::invalid_argument& error) {
    return fail(FENCHEL_BAD_ARGUMENT, error.what());
  } catch (const Interrupted& error) {
    return fail(FENCHEL_INTERRUPTED, error.what());
  } catch (const std::bad_alloc&) {
    return fail(FENCHEL_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return fail(FENCHEL_INTERNAL_ERROR, error.what());
  } catch (...) {
    return fail(FENCHEL_INTERNAL_ERROR, "a callback threw an exception");
  }
}

template <class T>
T* present(const char* name, T* pointer) {
  require(pointer != nullptr, name, " is NULL");
  return pointer;
}

// Gives the caller a new object that `fill` has completed, or NULL.
template <class Object, class Fill>
int create(Object** place, Fill fill) noexcept {
  return guarded([&] {
    *present("the place for the new object", place) = nullptr;
    auto object = std::make_unique<Object>();
    fill(*object);
    *place = object.release();
  });
}

void require_shape(const char* name, int64_t rows, int64_t cols) {
  constexpr int64_t most = std::numeric_limits<std::int32_t>::max();
  require(rows >= 0 && cols >= 0 && rows < most && cols < most, name, " cannot have the shape (",
          rows, ", ", cols, ")");
}

Values borrow(const char* name, const double* values, int64_t rows, int64_t cols) {
  require_shape(name, rows, cols);
  require(cols > 0, name, " has no columns");
  return {std::span(present(name, values), rows * cols), cols};
}

bindings::Layout layout_of(const void* values, int64_t rows, int64_t cols, int flags) {
  require_shape("X", rows, cols);
  require((flags & ~(FENCHEL_BY_COLUMNS | FENCHEL_FLOAT32 | FENCHEL_INDEX64)) == 0,
          "layout has unknown flags: it is ", flags);
  return {.values = values,
          .has_floats = (flags & FENCHEL_FLOAT32) != 0,
          .rows = rows,
          .cols = cols,
          .order = (flags & FENCHEL_BY_COLUMNS) != 0 ? Order::columns : Order::rows,
          .has_wide_indices = (flags & FENCHEL_INDEX64) != 0};
}

template <class Value>
void set(fenchel_options* options, const char* name, const Value& value) {
  present("options", options)->named.set(present("name", name), value);
}

using Job = c::NamedResults (*)(const Design&, const Values&, const c::NamedOptions&);

int run(const char* function, Job job, const fenchel_matrix* X, const double* y, int64_t rows,
        int64_t cols, const fenchel_options* options, fenchel_result** result) {
  return create(result, [&](fenchel_result& made) {
    const c::NamedOptions asked = options ? options->named : c::NamedOptions();
    asked.require_all_read_by(function);
    made.named = job(*present("X", X)->design, borrow("y", y, rows, cols), asked);
  });
}

c::NamedResults solve_job(const Design& X, const Values& y, const c::NamedOptions& asked) {
  Path one;
  one.add(solve(X, y, asked.common));
  return {std::move(one), {}};
}

c::NamedResults path_job(const Design& X, const Values& y, const c::NamedOptions& asked) {
  require(!asked.has("lambds") || !(asked.has("n_lambdas") || asked.has("lambda_min_ratio")),
          "n_lambdas or lambda_min_ratio is set, but lambds leaves no grid to choose");
  Options options = asked.common;
  if (!asked.has("penalty")) options.penalty = "l1";
  return {path(X, y, options, asked.grid), {}};
}

void require_model(const char* function, const c::NamedOptions& asked) {
  require(asked.has("coef"), function, " needs the option coef");
  require(!asked.has("fit_intercept") || asked.common.fit_intercept == asked.has("intercept"),
          "fit_intercept must say whether an intercept is given");
}

c::NamedResults certify_job(const Design& X, const Values& y, const c::NamedOptions& asked) {
  static constexpr std::array<c::Named<CertifyMethod>, 2> methods{
      {{"tight", CertifyMethod::tight}, {"lipschitz", CertifyMethod::lipschitz}}};
  require_model("certify", asked);
  const Certificate proof = certify(X, y, asked.coef, asked.intercept, asked.common,
                                    find_by_name(methods, "method", asked.method).value);
  Path one;
  Result& result = one.fits.emplace_back();
  result.objective = proof.objective;
  result.gap = proof.gap;
  result.relative_gap = proof.relative_gap;
  return {std::move(one), {}};
}

c::NamedResults summarize_job(const Design& X, const Values& y, const c::NamedOptions& asked) {
  require_model("summarize", asked);
  SummaryOptions table = asked.summary;
  for (const double j : asked.only.values) {
    require(j >= 0 && j <= double(X.cols()) && j == std::floor(j), "only has the position ", j,
            ", but X has ", X.cols(), " columns");
    table.only.push_back(std::int32_t(j));
  }
  // Not in braces: GCC 12 would free the path twice if this call threw.
  c::NamedResults results;
  results.summary = summarize(X, y, asked.coef, asked.intercept, asked.common, table);
  results.path.fits.emplace_back();
  return results;
}

const c::NamedResults& contents(const fenchel_result* result) {
  return present("result", result)->named;
}

}  // namespace

const char* fenchel_message() { return message.data(); }

int fenchel_dense(const void* values, int64_t rows, int64_t cols, int64_t stride, int layout,
                  fenchel_matrix** X) {
  return create(X, [&](fenchel_matrix& made) {
    bindings::Layout dense = layout_of(present("values", values), rows, cols, layout);
    const int64_t length = dense.order == Order::rows ? cols : rows;
    require(stride == 0 || stride >= length, "stride is ", stride, ", but a stored line has ",
            length, " entries");
    dense.stride = stride;
    made.design = bindings::view_of(dense);
  });
}

int fenchel_sparse(const void* values, const void* indices, const void* offsets, int64_t entries,
                   int64_t rows, int64_t cols, int layout, fenchel_matrix** X) {
  return create(X, [&](fenchel_matrix& made) {
    require(entries >= 0, "entries must not be negative, but it is ", entries);
    require(entries == 0 || (values && indices), "values or indices is NULL");
    bindings::Layout sparse = layout_of(values, rows, cols, layout);
    sparse.offsets = present("offsets", offsets);
    sparse.indices = indices;
    sparse.entries = entries;
    made.design = bindings::view_of(sparse);
  });
}

int fenchel_frame(const void* const* columns, const int64_t* kinds, int64_t rows, int64_t cols,
                  int first_code, fenchel_matrix** X) {
  return create(X, [&](fenchel_matrix& made) {
    require_shape("X", rows, cols);
    FrameBlocks blocks;
    for (int64_t j = 0; j < cols; ++j) {
      const void* cells = present("a column", present("columns", columns)[j]);
      const auto* integers = static_cast<const std::int32_t*>(cells);
      const int64_t kind = present("kinds", kinds)[j];
      require(kind >= FENCHEL_INTEGERS && kind <= std::numeric_limits<std::int32_t>::max(),
              "kinds has the unknown entry ", kind);
      blocks.push_back(kind > 0 ? FrameBlock::factor(integers, rows, kind, first_code)
                       : kind == FENCHEL_INTEGERS
                           ? FrameBlock::numbers(integers, rows)
                           : FrameBlock::numbers(static_cast<const double*>(cells), rows));
    }
    made.design = std::make_unique<Frame>(rows, std::move(blocks));
  });
}

int fenchel_new_options(fenchel_options** options) {
  return create(options, [](fenchel_options& /*defaults*/) {});
}

int fenchel_set_text(fenchel_options* options, const char* name, const char* text) {
  return guarded([&] { set(options, name, std::string(present("text", text))); });
}

int fenchel_set_number(fenchel_options* options, const char* name, double number) {
  return guarded([&] { set(options, name, number); });
}

int fenchel_set_array(fenchel_options* options, const char* name, const double* values,
                      int64_t rows, int64_t cols) {
  return guarded([&] { set(options, name, borrow(present("name", name), values, rows, cols)); });
}

int fenchel_set_callback(fenchel_options* options, int (*callback)(void*, double, double, double),
                         void* user) {
  return guarded([&] {
    present("options", options)->named.common.callback = [=](const Progress& at) {
      return callback && callback(user, at.epochs, at.objective, at.gap) != 0;
    };
  });
}

int fenchel_set_interrupt(fenchel_options* options, int (*interrupted)(void*), void* user) {
  return guarded([&] {
    present("options", options)->named.common.interrupted = [=] {
      return interrupted && interrupted(user) != 0;
    };
  });
}

int fenchel_solve(const fenchel_matrix* X, const double* y, int64_t y_rows, int64_t y_cols,
                  const fenchel_options* options, fenchel_result** result) {
  return run("solve", solve_job, X, y, y_rows, y_cols, options, result);
}

int fenchel_path(const fenchel_matrix* X, const double* y, int64_t y_rows, int64_t y_cols,
                 const fenchel_options* options, fenchel_result** result) {
  return run("path", path_job, X, y, y_rows, y_cols, options, result);
}

int fenchel_certify(const fenchel_matrix* X, const double* y, int64_t y_rows, int64_t y_cols,
                    const fenchel_options* options, fenchel_result** result) {
  return run("certify", certify_job, X, y, y_rows, y_cols, options, result);
}

int fenchel_summarize(const fenchel_matrix* X, const double* y, int64_t y_rows, int64_t y_cols,
                      const fenchel_options* options, fenchel_result** result) {
  return run("summarize", summarize_job, X, y, y_rows, y_cols, options, result);
}

int fenchel_predict(const fenchel_matrix* X, const double* coef, int64_t features, int64_t outputs,
                    const double* intercept, int n_threads, double* scores) {
  return guarded([&] {
    require(n_threads >= 0, "n_threads must not be negative");
    const Design& design = *present("X", X)->design;
    predict(Context(n_threads), design,
            borrow("coef", coef, features, outputs).block({0, features}),
            present("intercept", intercept), {present("scores", scores), design.rows(), outputs});
  });
}

int fenchel_classifies(const char* loss, int* answer) {
  return guarded([&] { *present("answer", answer) = bindings::classifies(present("loss", loss)); });
}

int fenchel_describe_loss(const char* loss, const char* name, const char** text) {
  return guarded([&] {
    *present("text", text) =
        c::text_of(find_by_name(loss_table, "loss", present("loss", loss)), present("name", name));
  });
}

int fenchel_cox_deviance(const fenchel_options* options, const double* y, int64_t y_rows,
                         int64_t y_cols, const double* scores, double* deviance) {
  return guarded([&] {
    const bindings::Survival survival(borrow("y", y, y_rows, y_cols),
                                      options ? options->named.common : Options());
    *present("deviance", deviance) = survival.deviance(present("scores", scores));
  });
}

int fenchel_loss_values(const fenchel_options* options, const double* y, const double* scores,
                        int64_t count, double* values) {
  return guarded([&] {
    bindings::loss_values(options ? options->named.common : Options(), borrow("y", y, count, 1),
                          present("scores", scores), present("values", values));
  });
}

int64_t fenchel_fits(const fenchel_result* result) {
  return result ? std::ssize(result->named.path.fits) : 0;
}

int fenchel_get_number(const fenchel_result* result, int64_t fit, const char* name,
                       double* number) {
  return guarded(
      [&] { *present("number", number) = contents(result).number(fit, present("name", name)); });
}

int fenchel_get_text(const fenchel_result* result, int64_t fit, const char* name,
                     const char** text) {
  return guarded(
      [&] { *present("text", text) = contents(result).text(fit, present("name", name)); });
}

int fenchel_get_shape(const fenchel_result* result, int64_t fit, const char* name, int64_t* rows,
                      int64_t* cols) {
  return guarded([&] {
    const Matrix array = contents(result).array(fit, present("name", name));
    *present("rows", rows) = array.rows();
    *present("cols", cols) = array.cols();
  });
}

int fenchel_get_array(const fenchel_result* result, int64_t fit, const char* name, double* values,
                      int64_t capacity) {
  return guarded([&] {
    const Matrix array = contents(result).array(fit, present("name", name));
    require(array.size() <= capacity, name, " has ", array.size(), " entries, but capacity is ",
            capacity);
    if (array.size() > 0) std::copy_n(array.data(), array.size(), present("values", values));
  });
}

void fenchel_free_matrix(fenchel_matrix* X) { delete X; }
void fenchel_free_options(fenchel_options* options) { delete options; }
void fenchel_free_result(fenchel_result* result) { delete result; }
