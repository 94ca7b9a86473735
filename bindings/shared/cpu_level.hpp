// The x86-64 micro-architecture level of this processor: 4, 3, or 1 for anything else.
#pragma once

#ifdef __x86_64__
#include <cpuid.h>
#endif

inline int cpu_level() {
#ifdef __x86_64__
  // Older compilers have no names for these three, which -march=x86-64-v3 also turns on.
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  const bool f16c_and_movbe = __get_cpuid(1, &a, &b, &c, &d) && (c & bit_F16C) && (c & bit_MOVBE);
  const bool lzcnt = __get_cpuid(0x80000001, &a, &b, &c, &d) && (c & bit_LZCNT);
  const bool v3 = f16c_and_movbe && lzcnt && __builtin_cpu_supports("avx2") &&
                  __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
                  __builtin_cpu_supports("bmi2");
  const bool v4 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512vl");
  if (v3) return v4 ? 4 : 3;
#endif
  return 1;
}
