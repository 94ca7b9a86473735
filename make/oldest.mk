# Tests the package on the lower bounds that pyproject.toml declares.
OLDEST := build/oldest
# These sweep the compiled core alone, which is the same whatever the versions around it.
CORE_SWEEPS := solvers certificates runtime/test_memory.py

.PHONY: test-oldest

# The wheel reuses the objects that `install` has compiled.
test-oldest: install $(OLDEST)/stamp
	$(BIN)/pip wheel --quiet --no-build-isolation --no-deps --wheel-dir $(OLDEST) . \
	  -C build-dir=build/python -C cmake.define.FENCHEL_LEVELS=host
	$(BIN)/pip --python $(OLDEST) install --quiet --no-deps --force-reinstall $(OLDEST)/fenchel-*.whl
	$(OLDEST)/bin/python -m pytest -n $(JOBS) $(CORE_SWEEPS:%=--ignore tests/%) -k "not cvxpy"

define PINS
import tomllib
project = tomllib.load(open("pyproject.toml", "rb"))["project"]
for line in sum(project["optional-dependencies"].values(), project["dependencies"]):
    name, oldest = line.split(">=")
    print(f"{name}=={oldest}")
endef
export PINS

$(OLDEST)/stamp: pyproject.toml make/oldest.mk | $(BIN)/pip
	$(PYTHON) -m venv --clear --without-pip $(OLDEST)
	$(BIN)/python -c "$$PINS" > $(OLDEST)/pins.txt
	$(BIN)/pip --python $(OLDEST) install --quiet --no-compile -r $(OLDEST)/pins.txt --group test
	touch $@
