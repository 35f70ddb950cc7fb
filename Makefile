PYTHON ?= python3
PACKAGE := pyproject.toml CMakeLists.txt $(shell find src runtime scripts -type f -not -name '*.pyc')
BENCHMARK = .venv-test/bin/python benchmarks

.PHONY: demo test lint lint-python lint-c benchmark

demo: .venv-demo/installed
	mkdir -p build
	$(CC) -g examples/map_route.c -o build/map_route -lm
	.venv-demo/bin/redzone run -- build/map_route; test $$? = 66

# A worker spends a quarter of its time waiting. Each takes a run of neighbouring tests, which share
# their set-up.
test: .venv-test/installed
	.venv-test/bin/pytest -n $$(($$(nproc) * 3 / 2)) --dist worksteal $(PYTEST_FLAGS)

lint: lint-python lint-c

lint-python: .venv-test/installed
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy
	.venv-test/bin/lint-imports --no-cache --no-logo

lint-c:
	$(PYTHON) .ci/layers.py runtime
	git ls-files '*.c' '*.cpp' '*.h' | xargs clang-format --dry-run --Werror
	mkdir -p build/generated
	PYTHONPATH=src $(PYTHON) -m redzone.abi build/generated
	find runtime -name '*.c' | xargs -P $$(nproc) -I FILE \
		clang-tidy --quiet FILE -- -D_GNU_SOURCE -DCHECKING_BUILD -Iruntime -Ibuild/generated -Wall -Wextra

benchmark: EXTRAS = [test,lint,full]
benchmark: .venv-test/installed
	$(BENCHMARK)/latencies.py
	$(BENCHMARK)/unmodified.py
	$(BENCHMARK)/unmodified.py --length 10 --rounds 1 --tools redzone libasan auto
	for name in preparing planted_bugs comparison rebuilt fuzzing python_suites leaks locks races uninitialized dumps log_points merging views; \
		do $(BENCHMARK)/$$name.py || exit; done

.venv-test/installed: EXTRAS ?= [test,lint]
.venv-%/installed: $(PACKAGE)
	test -d $(@D) || $(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet '.$(EXTRAS)'
	touch $@
