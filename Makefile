# Every target sets up what it needs: the environment in .venv, the dependencies, the native core.
VENV := .venv
BIN := $(VENV)/bin
# Each of these files marks a step that is done. What runs the product needs only the first three.
TOOLS := $(VENV)/.tools
LIBRARIES := $(VENV)/.libraries
BUILT := $(VENV)/.built
DEPENDENCIES := $(VENV)/.dependencies
INSTALLED := $(VENV)/.installed
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
CXX_FILES = $(shell find $(wildcard native tests/native) -name '*.[ch]pp')

# A new compiler's new warning must stop our CI, but never a user's build.
ifeq ($(CI),true)
export SPECTRE_WERROR := 1
endif

# With it, every process that a test or Spark starts would compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

.DELETE_ON_ERROR:
.PHONY: grammar fuzz help install demo test installs conformance lint format bench clean java
.PHONY: bench-live-rules
.PHONY: bench-rules peers test-native stress reproduce test-cluster bench-spark scale test-kafka bench-stream
.PHONY: wheels test-aarch64 bench-against bench-flow test-flow test-spark test-lake test-dialect
.PHONY: test-versions test-standalone test-with-spark test-without-spark objects bench-flink
.PHONY: bench-frames bench-keyed
.PHONY: bench-nested demo-live test-kills bench-service soak

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

install: $(INSTALLED) ## Build the project, and put the spectre command in .venv/bin

demo: $(BUILT) java ## Run a consuming query on Spark, with and without speculation
	$(BIN)/python examples/demo.py

demo-live: $(INSTALLED) java ## Run the example rules on a Kafka broker, and print their alerts
	$(BIN)/python examples/demo_live.py

test: $(INSTALLED) java ## Run the tests, those with Spark beside the others
	@echo "Running the tests in two processes. Each reports when it ends."
	@$(MAKE) --no-print-directory -j2 -k -O test-with-spark test-without-spark

# Spark's tests end first, so their process takes these too.
AFTER_SPARK = tests/forecast tests/rules tests/speculation

test-with-spark: $(INSTALLED) java
	$(BIN)/python -m pytest -m spark
	$(BIN)/python -m pytest -m 'not spark' $(AFTER_SPARK)

test-without-spark: $(INSTALLED)
	$(BIN)/python -m pytest -m 'not spark' $(AFTER_SPARK:%=--ignore=%)

test-kafka: $(INSTALLED) java ## Run Structured Streaming on a real Kafka, and kill it five times
	$(BIN)/python -m tests.stream.kills

test-kills: $(INSTALLED) java ## Kill spectre stream 20 times between two topics, and mix other faults
	$(BIN)/python -m tests.service.kills
	SPECTRE_SEEDS=10 $(BIN)/python -m pytest tests/service/test_hardship.py

test-native: ## Run the core and its live streams under ThreadSanitizer, AddressSanitizer and UBSan
	$(MAKE) -j$(shell getconf _NPROCESSORS_ONLN) -O $(SANITIZERS:%=test-%)

test-sanitized: ## Run the language cases and the streams under AddressSanitizer and UBSan

test-neon: ## Compare the NEON kernels with the scalar ones, under qemu (needs g++-aarch64-linux-gnu)

stress: $(INSTALLED) ## Run 10,000 simulated schedules, and as many on real threads
	SPECTRE_SEEDS=2000 $(BIN)/python -m pytest -q tests/speculation/test_schedules.py

reproduce: $(INSTALLED) ## Run the paper's experiments (ARGS=--quick, or your own quotes)
	$(BIN)/spectre bench paper -o build/paper $(ARGS)

test-flow: $(INSTALLED) java ## Test every flow in batch and streaming, and kill an archive's jobs
	SPECTRE_FLOW_ALL=1 $(BIN)/python -m pytest tests/flow
	$(BIN)/python -m tests.flow.kills

test-spark: $(INSTALLED) java ## Run generated queries and filters, the real quotes, and recorded alerts and rule sets on Spark
	SPECTRE_SEEDS=6 $(BIN)/python -m pytest tests/spark/test_properties.py tests/spark/test_crossing.py tests/spark/test_quotes.py tests/alerts/test_recorded.py
	SPECTRE_SEEDS=200 $(BIN)/python -m pytest tests/spark/test_scans.py tests/spark/test_parquet.py
	SPECTRE_SEEDS=300 $(BIN)/python -m pytest tests/spark/test_rules.py

test-lake: $(INSTALLED) java ## Use lake tables and S3 on Spark: inputs, archives, and a sink that lost a batch
	$(BIN)/python -m pytest tests/lake/test_spark.py tests/lake/test_archives.py

test-dialect: $(INSTALLED) java ## Compare 7,000 generated expressions in the Spark dialect with Spark
	SPECTRE_SEEDS=20 $(BIN)/python -m pytest tests/spark/test_dialect.py tests/language/test_spark_dialect.py

test-versions: $(DEPENDENCIES) java ## Test on Spark 3.5 to 4.3 and Python 3.10 to 3.13 (VERSIONS=3.5: only some)
	@scripts/require compiler $(BIN)/python
	$(BIN)/python -m scripts.test_versions $(VERSIONS)

test-cluster: $(INSTALLED) java ## Test on executor processes that fail, Spark Connect and spark-submit
	$(PIP) install 'pyspark[connect]'
	$(BIN)/python -m pytest tests/spark/deployed/test_cluster.py
	$(BIN)/python -m pytest tests/spark/deployed/test_connect.py
	$(BIN)/python -m pytest tests/spark/deployed/test_submit.py

test-standalone: $(INSTALLED) java ## Test on workers in separate network namespaces, and kill them
	$(BIN)/python -m tests.spark.standalone $(ARGS)

installs: $(INSTALLED) java ## Install from a wheel, the source archive and git (FROM=quick: one wheel)
	$(BIN)/python scripts/check_install.py $(or $(FROM),wheel sdist git)

wheels: $(DEPENDENCIES) ## Build manylinux wheels into dist/ (ARGS='x86_64 3.11': only some)
	$(BIN)/python -m scripts.build_wheels $(ARGS)

test-aarch64: $(DEPENDENCIES) ## Cross-compile for aarch64, and run the language cases under qemu
	@scripts/require qemu
	$(BIN)/python -m scripts.test_aarch64

conformance: $(INSTALLED) ## Compare the engine with a real Trino (SUBJECT=reference: the interpreter)
	$(BIN)/python -m tests.conformance --subject $(or $(SUBJECT),engine)
	$(BIN)/python -m tests.conformance.nested

lint: $(DEPENDENCIES) ## Check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)

format: $(DEPENDENCIES) ## Format the Python and C++ sources
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CXX_FILES)

bench: $(INSTALLED) java ## Run the benchmarks
	@scripts/require javac
	$(PIP) install chdb
	$(BIN)/python -m pytest bench/

bench-keyed: $(INSTALLED) ## Measure funnels and sessions beside ClickHouse, Polars and DuckDB
	$(PIP) install chdb
	$(BIN)/python -m pytest bench/test_keyed.py

bench-against: $(INSTALLED) java ## Run the benchmarks here and at COMMIT=..., and compare them
	$(BIN)/python -m bench.against $(COMMIT) $(ARGS)

bench-stream: $(INSTALLED) java ## Measure live streams, and spectre run on 240M ordered rows
	$(BIN)/python -m pytest bench/test_stream.py bench/test_waiting.py

bench-service: $(INSTALLED) java ## Measure spectre stream on files, pipes and Kafka
	$(BIN)/python -m pytest bench/test_service.py

soak: $(INSTALLED) ## Watch the memory of spectre stream for MINUTES (20), with ever new keys
	SPECTRE_SOAK_MINUTES=$(or $(MINUTES),20) $(BIN)/python -m pytest bench/test_service.py -k flat

bench-nested: $(INSTALLED) ## Measure a funnel on nested data, and a long IN list
	$(BIN)/python -m pytest bench/test_nested.py

bench-rules: $(INSTALLED) ## Measure sets of 1,000 and 10,000 rules on a table
	$(BIN)/python -m pytest bench/test_rules.py

bench-live-rules: $(INSTALLED) ## Measure 1,000 rules as a live stream, and updates of them
	$(BIN)/python -m pytest bench/test_live_rules.py

peers: $(INSTALLED) java ## Install Trino and pandas-match-recognize for the benchmarks
	$(BIN)/python -c 'from tests.conformance.server import *; install(trino_prefix())'
	$(BIN)/python -m venv build/peers/pandas && build/peers/pandas/bin/pip install -q pandas-match-recognize

bench-flink: $(INSTALLED) java ## Run 100 rules here and on Flink CEP, which Maven fetches
	@scripts/require javac
	$(BIN)/python -m pytest bench/test_flink.py

bench-spark: $(INSTALLED) java ## Compare the Spark routes with Spark's own scan and shuffle
	$(BIN)/python -m pytest bench/test_spark.py -k 'not frames'

bench-frames: $(INSTALLED) java ## Compare DataFrames with match_files, one process and an idle mapInArrow
	$(BIN)/python -m pytest bench/test_spark.py -k test_frames

bench-flow: $(INSTALLED) java ## Compare window aggregates with Spark's own, on the real quotes
	$(BIN)/python -m pytest bench/test_flow.py

scale: $(INSTALLED) java ## Run 240M synthetic quotes, a million keys and a hot key on Spark
	$(BIN)/python -m pytest -s bench/spark_scale.py

grammar: $(DEPENDENCIES) ## Rebuild the parser's table from grammar.lark
	$(BIN)/python spectre/language/parsing/generate.py

fuzz: $(INSTALLED) ## Fuzz the parser, the binder and JSON, for FUZZ_SECONDS (60) each
	$(PIP) install atheris
	$(BIN)/python fuzz/fuzz_queries.py -max_total_time=$(or $(FUZZ_SECONDS),60)
	$(BIN)/python fuzz/fuzz_json.py -max_total_time=$(or $(FUZZ_SECONDS),60)

clean: ## Remove what was built, but keep the dependencies
	rm -rf build dist *.egg-info spectre/_core*.so $(BUILT) $(INSTALLED)

java:
	@scripts/require java

$(TOOLS): pyproject.toml
	@scripts/require venv $(VENV)
	$(call install,build)

$(LIBRARIES): $(TOOLS)
	$(call install,run)

$(DEPENDENCIES): $(LIBRARIES)
	$(call install,build run develop)

define install
	@echo "Installing what it takes to $(lastword $1) into $(VENV)"
	@$(BIN)/python scripts/list_requirements.py $1 > $@.txt
	$(PIP) install -r $@.txt
	@touch $@
endef

objects:
	@echo "Building the native core"
	@$(BIN)/python setup.py --quiet build_ext

# Folders are prerequisites too: their time changes when a file is removed.
$(BUILT): $(TOOLS) setup.py $(shell find native)
	@scripts/require compiler $(BIN)/python
	@$(MAKE) --no-print-directory -j2 objects $(LIBRARIES)
	$(PIP) install --no-deps --no-build-isolation --editable .
	@touch $@

$(INSTALLED): $(BUILT)
	@$(MAKE) --no-print-directory --silent $(DEPENDENCIES)
	@touch $@

include tests/native/rules.mk
