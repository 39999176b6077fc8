# A thin layer over CMake. Each target first installs what it needs and the machine lacks.
#
#   make             build/esqlake and its plugins
#   make demo        a few queries over examples/
#   make install     into PREFIX, /usr/local by default, under DESTDIR
#   make deb, wheel  a package, in build/packages/
#   make test        the tests; TESTS passes arguments to pytest, and SERVERS names those to install
#   make test-asan   the tests under AddressSanitizer and UndefinedBehaviorSanitizer
#   make test-tsan   the tests that use several threads, under ThreadSanitizer
#   make test-pip    pip install of the last commit, which compiles it afresh
#   make test-clusters   the tests of indices, on OpenSearch 2 and Elasticsearch 7 and 8
#   make fuzz        libFuzzer on each parser for FUZZ_SECONDS; FUZZ names targets
#   make fuzz-quick  some thousand inputs for each, in the build of test-asan
#   make lint        clang-format, clang-tidy, ruff and mypy; `make format` mends the layout
#   make bench       the benchmark; BENCH passes arguments, such as BENCH=--help

PREFIX ?= /usr/local
VENV ?= .venv
SERVERS ?= minio opensearch azurite elasticsearch_js iceberg_catalog flight_jdbc
FUZZ_SECONDS ?= 600
JOBS ?= $(shell nproc)
PYTEST = $(VENV)/bin/python -m pytest $(if $(TESTS),,--numprocesses=$(JOBS) --dist=loadgroup)
THREADED_TESTS = $(wildcard $(foreach topic,property faults grouping sources sort join spill distributed_faults api command terminal output flight server_soak server_limits iceberg_deletes index_paging,tests/test_$(topic)*.py))
C_FILES = $(shell find include src plugins apps python tests fuzz examples -name '*.[ch]' -o -name '*.cc')

.PHONY: fuzz fuzz-quick fuzz-packages install deb wheel test-pip test-clusters servers all asan tsan demo test test-asan test-tsan lint format bench bench-scale-out clean packages
.NOTPARALLEL:

# $(call build,FOLDER,SANITIZERS)
define build
	@test -f $(1)/build.ninja || cmake -S . -B $(1) -G Ninja -DESQLAKE_SANITIZE=$(2)
	@cmake --build $(1) --parallel $(JOBS)
endef

all: packages
	$(call build,build,)

asan: packages
	$(call build,build-asan,address$(comma)undefined)

tsan: packages
	$(call build,build-tsan,thread)

comma := ,

packages:
	@scripts/install-packages scripts/packages.txt

servers: packages
	@scripts/install-packages tests/packages.txt
	@scripts/install-servers $(SERVERS)
	@command -v chromium >/dev/null || scripts/install-packages chromium

demo: all
	@examples/demo.sh build/esqlake

install: all
	@cmake --install build --prefix "$(PREFIX)"
	@if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ]; then ldconfig; fi

deb: all
	cpack --config build/CPackConfig.cmake -B build/packages

wheel: all $(VENV)/bin/pip
	ESQLAKE_BUILD=build $(VENV)/bin/pip wheel --quiet --wheel-dir build/packages .

test-pip: all $(VENV)/tests.installed
	@scripts/install-packages git
	ESQLAKE_TEST_FROM_SOURCE=1 $(PYTEST) tests/test_install.py -k from_git

test: all $(VENV)/tests.installed servers
	ESQLAKE=build/esqlake $(PYTEST) $(TESTS)

test-clusters: all $(VENV)/tests.installed
	@for server in opensearch2 elasticsearch7 elasticsearch8; do \
		scripts/install-servers $$server && echo $$server && \
		ESQLAKE_TEST_CLUSTER=$$server $(PYTEST) tests/test_index_*.py || exit; \
	done

# The leak checker guesses where a plugin's thread-local storage lies, and crashes on a wrong guess.
test-asan: export ASAN_OPTIONS = intercept_tls_get_addr=0
test-asan: export ESQLAKE_SEEDS ?= 0-9
test-asan: asan servers $(VENV)/tests.installed
	ESQLAKE=build-asan/esqlake $(PYTEST) $(TESTS)

# Queries run some twenty times slower here, so the property tests try fewer seeds.
test-tsan: export ESQLAKE_SEEDS ?= 0-3
test-tsan: tsan servers $(VENV)/tests.installed
	ESQLAKE=build-tsan/esqlake $(PYTEST) $(or $(TESTS),$(THREADED_TESTS))

fuzz-packages: packages $(VENV)/tests.installed
	@scripts/install-packages clang libclang-rt-dev

fuzz: fuzz-packages
	@CC=clang CXX=clang++ cmake -S . -B build-fuzz -G Ninja --log-level=WARNING \
	  -DESQLAKE_SANITIZE=address,undefined,fuzzer-no-link
	@cmake --build build-fuzz --parallel $(JOBS) --target all esqlake-fuzz
	$(VENV)/bin/python -m fuzz --seconds $(FUZZ_SECONDS) $(FUZZ)

fuzz-quick: asan fuzz-packages
	@cmake build-asan --log-level=WARNING \
	  -DESQLAKE_LIBFUZZER=$$(clang -print-file-name=libclang_rt.fuzzer-$$(uname -m).a)
	@cmake --build build-asan --parallel $(JOBS) --target esqlake-fuzz
	$(VENV)/bin/python -m fuzz --build build-asan --runs 10000 --seconds 5 $(FUZZ)

lint: all $(VENV)/scripts.installed
	@scripts/install-packages clang-format clang-tidy
	@echo conflict markers; ! grep -rnIE '^([<]{7}|[|]{7}|[=]{7}|[>]{7})( |$$)' . \
	  --exclude-dir=.git --exclude-dir='build*' --exclude-dir='.venv*' --exclude-dir=.servers
	@echo check-includes; scripts/check-includes $(C_FILES)
	@echo clang-format; clang-format --dry-run --Werror $(C_FILES)
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/ruff check .
	$(VENV)/bin/mypy
	@echo clang-tidy; printf '%s\n' $(filter-out %.h,$(C_FILES)) | xargs -P $(JOBS) -n 1 scripts/tidy

format: $(VENV)/scripts.installed
	@scripts/install-packages clang-format
	@clang-format -i $(C_FILES)
	$(VENV)/bin/ruff format .

bench: all $(VENV)/bench.installed
	@scripts/install-packages time
	@scripts/install-servers minio opensearch
	$(VENV)/bin/python -m bench $(BENCH)
	$(if $(BENCH),,$(VENV)/bin/python -m bench.index)
	$(if $(BENCH),,$(VENV)/bin/python -m bench.flight)
	$(if $(BENCH),,$(MAKE) bench-scale-out)

bench-scale-out: all $(VENV)/bench.installed $(VENV)-ray/installed
	@scripts/install-packages time iproute2
	$(VENV)/bin/python -m bench.scale_out --ray-python $(abspath $(VENV)-ray/bin/python)

$(VENV)-ray/installed: bench/requirements-ray.txt | $(VENV)/bin/pip
	$(VENV)/bin/python -m venv $(@D)
	@$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

$(VENV)/bin/pip:
	@scripts/install-packages python3 python3-venv
	python3 -m venv $(VENV)

$(VENV)/%.installed: %/requirements.txt | $(VENV)/bin/pip
	@echo "Installing the Python packages of $< in $(VENV)"
	@$(VENV)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

clean:
	rm -rf build build-asan build-tsan build-fuzz
