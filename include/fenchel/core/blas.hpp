// The few BLAS and LAPACK routines that the library calls. Arguments are column-major.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "fenchel/core/types.hpp"

// For a BLAS whose symbols carry a prefix or suffix.
#ifndef FENCHEL_BLAS
#define FENCHEL_BLAS(name) name##_
#endif

// Fortran takes the length of each string after the other arguments. A routine that gfortran has
// compiled may overwrite its caller's stack if they are left out, and one in C ignores them.
extern "C" {
void FENCHEL_BLAS(ssyrk)(const char*, const char*, const int*, const int*, const float*,
                         const float*, const int*, const float*, float*, const int*, std::size_t,
                         std::size_t);
void FENCHEL_BLAS(dsyrk)(const char*, const char*, const int*, const int*, const double*,
                         const double*, const int*, const double*, double*, const int*, std::size_t,
                         std::size_t);
void FENCHEL_BLAS(dgemm)(const char*, const char*, const int*, const int*, const int*,
                         const double*, const double*, const int*, const double*, const int*,
                         const double*, double*, const int*, std::size_t, std::size_t);
void FENCHEL_BLAS(dtrsm)(const char*, const char*, const char*, const char*, const int*, const int*,
                         const double*, const double*, const int*, double*, const int*, std::size_t,
                         std::size_t, std::size_t, std::size_t);
void FENCHEL_BLAS(dtrsv)(const char*, const char*, const char*, const int*, const double*,
                         const int*, double*, const int*, std::size_t, std::size_t, std::size_t);
void FENCHEL_BLAS(dpotrf)(const char*, const int*, double*, const int*, int*, std::size_t);
void FENCHEL_BLAS(dsyev)(const char*, const char*, const int*, double*, const int*, double*,
                         double*, const int*, int*, std::size_t, std::size_t);
}

namespace fenchel::blas {

// An integer that converts to the pointer that Fortran wants.
struct Int {
  Int(Index value) : value(static_cast<int>(value)) {}
  operator const int*() const { return &value; }
  int value;
};

// c = alpha a b + beta c. Each is an Eigen matrix, map, block or transpose, in either order.
template <class A, class B, class C>
void gemm(double alpha, const A& a, const B& b, double beta, C&& c) {
  if constexpr (std::remove_cvref_t<C>::IsRowMajor) {
    gemm(alpha, b.transpose(), a.transpose(), beta, c.transpose());
  } else if (c.size() > 0) {
    const auto stride = [](const auto& m) { return Int(std::max<Index>(m.outerStride(), 1)); };
    FENCHEL_BLAS(dgemm)(A::IsRowMajor ? "T" : "N", B::IsRowMajor ? "T" : "N", Int(c.rows()),
                        Int(c.cols()), Int(a.cols()), &alpha, a.data(), stride(a), b.data(),
                        stride(b), &beta, c.data(), stride(c), 1, 1);
  }
}

template <class Product = Matrix>
Product product(const auto& a, const auto& b) {
  Product c(a.rows(), b.cols());
  gemm(1, a, b, 0, c);
  return c;
}

// The lower triangle of c (n x n) += a a', with a of n x k.
inline void syrk(Int n, Int k, const double* a, double* c) {
  const double one = 1;
  FENCHEL_BLAS(dsyrk)("L", "N", n, k, &one, a, n, &one, c, n, 1, 1);
}

// The same for floats, on a BLAS that has only double precision, as R's own does.
inline void widened_syrk(Index n, Index k, const float* a, float* c) {
  // Wide enough for BLAS to run at full speed, and far smaller than a copy of a large c.
  constexpr Index strip = 128;
  const Eigen::MatrixXd wide = Eigen::Map<const Eigen::MatrixXf>(a, n, k).cast<double>();
  Eigen::MatrixXd products(n, std::min(n, strip));
  Eigen::Map<Eigen::MatrixXf> sum(c, n, n);
  for (Index first = 0; first < n; first += strip) {
    const Index height = n - first;
    const Index width = std::min(height, strip);
    gemm(1, wide.bottomRows(height), wide.middleRows(first, width).transpose(), 0,
         products.topLeftCorner(height, width));
    for (Index j = 0; j < width; ++j) {
      sum.col(first + j).tail(height - j) += products.col(j).segment(j, height - j).cast<float>();
    }
  }
}

inline void syrk(Int n, Int k, const float* a, float* c) {
#ifdef FENCHEL_NO_SSYRK
  widened_syrk(n.value, k.value, a, c);
#else
  const float one = 1;
  FENCHEL_BLAS(ssyrk)("L", "N", n, k, &one, a, n, &one, c, n, 1, 1);
#endif
}

// b (m x n) = b op(l)^-1, with l lower triangular.
inline void divide_right(const char* op, Int m, Int n, const double* l, Int ldl, double* b,
                         Int ldb) {
  const double one = 1;
  FENCHEL_BLAS(dtrsm)("R", "L", op, "N", m, n, &one, l, ldl, b, ldb, 1, 1, 1, 1);
}

// x = op(l)^-1 x, with l lower triangular.
inline void divide_left(const char* op, Int n, const double* l, Int ldl, double* x) {
  FENCHEL_BLAS(dtrsv)("L", op, "N", n, l, ldl, x, Int(1), 1, 1, 1);
}

// Cholesky factor of the lower triangle, in place. False if the matrix is not positive definite.
inline bool potrf(Int n, double* a, Int lda) {
  int info = 0;
  FENCHEL_BLAS(dpotrf)("L", n, a, lda, &info, 1);
  return info == 0;
}

// The eigenvalues of the lower triangle, ascending. The eigenvectors replace `a`. False on failure.
inline bool syev(Index n, double* a, double* values) {
  Vector work(34 * n);
  int info = 0;
  FENCHEL_BLAS(dsyev)("V", "L", Int(n), a, Int(n), values, work.data(), Int(work.size()), &info, 1,
                      1);
  return info == 0;
}

}  // namespace fenchel::blas
