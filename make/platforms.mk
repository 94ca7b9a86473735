# The C++ and C tests on ARM and on Windows, and the Python module for macOS, all from Debian on
# x86-64. .ci/run lists the packages that they need.
.PHONY: test-platforms test-aarch64 test-windows test-macos

CROSS := $(CURDIR)/build/platforms

test-platforms: test-aarch64 test-windows test-macos

# SciPy's OpenBLAS, from the wheel for another platform.
$(CROSS)/openblas-%: | $(BIN)/pip
	$(BIN)/pip install --quiet --target "$@" --platform $* --only-binary :all: scipy-openblas32

# Builds the tests with the toolchain $(1), the BLAS $(2) and the flags $(3), and runs them.
define cross_test
$(call configure,$(2)) -S . -B "$(CROSS)/$(1)" --toolchain cmake/toolchains/$(1).cmake \
  -DFENCHEL_TESTS=ON -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS='$(3)' \
  -DCMAKE_REQUIRE_FIND_PACKAGE_OpenMP=ON
$(BIN)/cmake --build "$(CROSS)/$(1)" --target tests -j $(JOBS)
$(BIN)/ctest --test-dir "$(CROSS)/$(1)" --output-on-failure --no-tests=error
endef

# A release build for ARM fuses multiplications with additions, and so rounds in another way. The
# second flag has -O1 do that too.
test-aarch64: $(CROSS)/openblas-manylinux_2_28_aarch64 $(VENV)/build.stamp
	$(call cross_test,aarch64,$</scipy_openblas32/lib/libscipy_openblas.so,-O1 -fexpensive-optimizations)

MINGW_DLLS = $(foreach dll,libstdc++-6 libwinpthread-1, \
               $(dir $(shell x86_64-w64-mingw32-g++-posix -print-file-name=$(dll).dll)))
DLL_FOLDERS = $(MINGW_DLLS) $(CROSS)/openblas-win_amd64/scipy_openblas32/lib

test-windows: export WINEPATH = $(shell printf '%s;' $(DLL_FOLDERS))
test-windows: export WINEPREFIX = $(CROSS)/wine
test-windows: export WINEDEBUG = -all
# Wine would offer to download Mono and Gecko, and would add entries to the desktop's menus.
test-windows: export WINEDLLOVERRIDES = mscoree,mshtml,winemenubuilder.exe=
test-windows: $(CROSS)/openblas-win_amd64 $(VENV)/build.stamp
	$(call cross_test,windows,$</scipy_openblas32/lib/scipy_openblas.lib,-O1)

$(CROSS)/zig: | $(BIN)/pip
	$(BIN)/pip install --quiet --target "$@" 'ziglang==0.17.*'

# Zig has Clang and the headers of macOS. Those of Python and OpenMP are this machine's.
test-macos: $(patsubst bindings/python/%.cpp,macos/%,$(wildcard bindings/python/*.cpp))

OMP_HEADER = $(shell find /usr/lib/llvm-* -name omp.h -print -quit)
macos/%: $(CROSS)/zig $(VENV)/build.stamp
	ZIG_GLOBAL_CACHE_DIR="$(CROSS)/zig-cache" ZIG_LOCAL_CACHE_DIR="$(CROSS)/zig-cache" \
	  "$</ziglang/zig" c++ -target aarch64-macos.13.0 -O0 -g0 -fno-sanitize=all -Wall -Wextra -Werror \
	  -Xclang -fopenmp -idirafter "$(dir $(OMP_HEADER))" \
	  $(MODULE_INCLUDES) -c bindings/python/$*.cpp -o "$(CROSS)/macos-$*.o"
