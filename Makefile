# Each target installs what it needs in .toolchain/, with no root. See CONTRIBUTING.md.
export PATH := $(CURDIR)/.toolchain/build/bin:$(PATH)
export CCACHE_DIR ?= $(CURDIR)/.toolchain/ccache
export PYTHONDONTWRITEBYTECODE := 1

PROGRAM := $(CURDIR)/build/release/bin/tallystick
PYTHON := .toolchain/test/bin/python
CMAKE := .toolchain/build/bin/cmake
ROUNDS ?= 3
FUZZ_SECONDS ?= 600
CXX_FILES = $(shell find bench src python tests tools -name '*.cpp' -o -name '*.h')
WEB_FILES = --print-width 100 web/*.ts web/*.css web/*.html tests/clients/*.mjs

.PHONY: all demo three-servers python package test test-services lint format docs bench clean
.PHONY: soak soak-sanitized soak-threads soak-ray soak-seeds soak-server soak-kafka soak-everything fuzz
.NOTPARALLEL:

all: configure-release
	$(CMAKE) --build --preset release --target tallystick

demo: all
	mkdir -p build/demo
	cd build/demo && $(PROGRAM) local --queries-file ../../examples/make_measurements.sql
	cd build/demo && $(PROGRAM) local --progress --format PrettyCompact --queries-file ../../examples/stations.sql

three-servers: build-release setup-test setup-stores
	PYTHONPATH=$(CURDIR)/tools $(PYTHON) examples/three_servers.py --stay $(if $(TRIPS),'$(TRIPS)')

python: configure-release setup-python
	$(CMAKE) --build --preset release --target _engine tallystick
	echo $(CURDIR)/build/release/python > .toolchain/python/lib/python3.12/site-packages/tallystick.pth

test: build-release setup-test
	build/release/bin/unit_tests --gtest_brief=1
	$(PYTHON) -m pytest -n auto -m 'not services' $(TESTS)

test-services: package setup-test setup-services setup-kafka setup-opensearch setup-stores
	$(PYTHON) -m pytest -n auto --dist loadgroup -m services $(TESTS)

lint: configure-release setup-lint setup-test setup-web
	$(PYTHON) tools/check_layers.py
	@.toolchain/lint/bin/clang-format --dry-run --Werror $(CXX_FILES)
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy
	web/node_modules/.bin/prettier --check $(WEB_FILES)
	web/node_modules/.bin/tsc --project web
	$(PYTHON) tools/tidy.py

format: setup-lint setup-test setup-web
	@.toolchain/lint/bin/clang-format -i $(CXX_FILES)
	$(PYTHON) -m ruff format
	web/node_modules/.bin/prettier --log-level warn --write $(WEB_FILES)

package: configure-release setup-package
	$(CMAKE) --build --preset release --target _engine tallystick
	.toolchain/build/bin/python tools/package.py

docs: build-release
	build/release/bin/print_reference > docs/reference.md
	.toolchain/build/bin/python tools/chart.py > docs/benchmarks.svg

bench: build-release setup-bench setup-kafka setup-opensearch setup-stores
	$(CMAKE) --build --preset release --target kafka_peer
	PYTHONPATH=$(CURDIR)/tools .toolchain/bench/bin/python bench/run.py $(WORKLOAD)

soak: fuzz soak-sanitized soak-threads soak-ray soak-seeds soak-server soak-kafka soak-everything

# The sanitizers make stack frames several times as large, and each start of the program slow.
soak-sanitized: build-sanitize setup-test
	build/sanitize/bin/unit_tests --gtest_brief=1
	ulimit -s 65536 && FAULT_STRIDE=50 TALLYSTICK=$(CURDIR)/build/sanitize/bin/tallystick $(PYTHON) -m pytest -n auto -m 'not services'

soak-threads: configure-threads
	$(CMAKE) --build --preset threads
	build/threads/bin/unit_tests --gtest_filter='Tables.*'

soak-seeds: build-release setup-test setup-opensearch
	TALLYSTICK_ROUNDS=$(ROUNDS) KILLS=$$((100 / $(ROUNDS) + 1)) FAULT_STRIDE=1 $(PYTHON) -m pytest -n auto --dist loadgroup -m seeded

soak-ray: build-release setup-test
	WORKER_KILLS=20 $(PYTHON) -m pytest tests/cluster/test_lost_workers.py

soak-server: all setup-test
	LOAD_SECONDS=600 $(PYTHON) -m pytest -s tests/server/test_load.py

soak-kafka: all setup-test setup-kafka setup-stores
	KAFKA_MESSAGES=1000000 KAFKA_KILLS=20 $(PYTHON) -m pytest tests/kafka/test_leases.py -k killed

soak-everything: all setup-test setup-kafka setup-stores
	LOAD_SECONDS=1200 $(PYTHON) -m pytest -s tests/kafka/test_everything.py

fuzz: build-release build-sanitize setup-test
	ulimit -s 65536 && $(PYTHON) tests/fuzz/run.py $(FUZZ_SECONDS) $(TARGETS)

clean:
	rm -rf build

setup-%:
	@tools/setup build
	@tools/setup $*

configure-%: setup-build
	@test $* = release || tools/setup lint
	@test -f build/$*/build.ninja || $(CMAKE) --preset $*
	@.toolchain/build/bin/ninja -C build/$* --quiet build.ninja

build-%: configure-%
	$(CMAKE) --build --preset $*
