// Runs one suite of the C++ tests. main.c calls this, from outside the library.
#include <cstdio>

#include "check.hpp"

extern "C" [[gnu::visibility("default")]] int run_suite(const char* name) {
  const std::vector<test::Case>& cases = test::suites.at(name);
  int failed = 0;
  for (const test::Case& each : cases) {
    test::generator.seed(1);
    test::subject.clear();
    try {
      each.body();
    } catch (const std::exception& error) {
      std::printf("FAILED %s [%s] %s\n", each.name, test::subject.c_str(), error.what());
      ++failed;
    }
  }
  std::printf("%d passed, %d failed\n", int(cases.size()) - failed, failed);
  return failed == 0 ? 0 : 1;
}
