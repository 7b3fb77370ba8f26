# The front door. CMake does the building; see docs/contributing.md.
BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

.PHONY: all run test clean

all:
	@scripts/install-packages build
	@cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS)
	@cmake --build $(BUILD) --parallel $(JOBS) --target wald_cli wald manual

run: all
	$(BUILD)/wald table examples/health-plan-payoffs.csv --test examples/health-plan-survey.csv --cost 2500

test:
	@scripts/install-packages build test
	@cmake -S . -B $(BUILD) --log-level=WARNING -DWALD_TESTS=ON $(CMAKE_FLAGS)
	@cmake --build $(BUILD) --parallel $(JOBS)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure

clean:
	rm -rf $(BUILD)
