# The tests and other checks. docs/development.md describes them.

CORPUS ?=
export PIPELINES ?=
export TFLITE_FILES ?=
VENV := $(BUILD)/venv
ONNX_VENV := $(BUILD)/onnx-venv
ONNX_TESTS := tests/conformance/onnx_runtime
LITERT_VENV := $(BUILD)/tflite-venv
LITERT_TESTS := tests/conformance/litert
TORCH := $(BUILD)/torch
TORCH_TESTS := tests/conformance/pytorch
LINTERS := $(BUILD)/linters
C_FILES := $(SOURCES) $(call files,engine bindings,h)
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

.PHONY: test quick check-deps sanitize fuzz test-install conformance conformance-mxnet conformance-onnx conformance-tflite bench lint lint-quick format
.PHONY: conformance-torch test-fresh-root test-page sanitize-threads hunt fuzzer fuzz-replay fuzz-store
.PHONY: test-programs test-clang test-musl test-aarch64 test-macos test-wheel

$(BUILD)/c-api-tests: $(call objects,tests/c/api_tests.c tests/c/signatures.c) $(C_LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(ENGINE_LIBS) -o $@

$(BUILD)/host-tests: $(call objects,tests/c/host_tests.c) $(LUA_LIBRARY) $(C_LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread $^ $(HOST_LIBS) -o $@

$(BUILD)/starve: $(call objects,tests/c/starve.c) $(CORE_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup \
		$(LUA_LIBS) $(ENGINE_LIBS) -o $@

# The command with a limit of 100 nodes.
NODE_COUNTERS := engine/formats/mxnet/parse.c engine/formats/onnx/read_node.c engine/edit/editor.c
$(BUILD)/sgengine-small: $(COMMAND)
	$(CC) $(C_OPTIONS) $(CFLAGS) $(LDFLAGS) -DSG_MOST_NODES=100 $(NODE_COUNTERS) $(COMMAND_OBJECTS) \
		$(filter-out $(call objects,$(NODE_COUNTERS)),$(CORE_OBJECTS)) $(LUA_LIBS) $(ENGINE_LIBS) -o $@

$(BUILD)/sgengine-traced: $(call objects,tests/c/traced.c) $(COMMAND_OBJECTS) $(CORE_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -Wl,--wrap=fsync,--wrap=rename $(LUA_LIBS) $(ENGINE_LIBS) -o $@

test-programs: all $(addprefix $(BUILD)/,c-api-tests host-tests starve sgengine-small sgengine-traced)

# busted's own script may start another version of Lua.
test: test-programs
	$(LUA_ENV) SGENGINE=$(abspath $(COMMAND)) $(TEST_ENV) $(LUA) "$$(command -v busted)" $(BUSTED_FLAGS)

test-page: all
	$(LUA_ENV) SGENGINE=$(abspath $(COMMAND)) $(LUA) "$$(command -v busted)" tests/browser.lua

# The gate for each step of a change. It leaves out the slow linters, the sanitizers and most of conformance.
quick: test lint-quick $(ONNX_VENV)/ready
	$(PYTEST_ENV) $(ONNX_VENV)/bin/pytest -q -p no:cacheprovider \
		$(patsubst %,$(ONNX_TESTS)/test_%.py,bodies files functions hard_shapes labels ordinary_files) \
		$(ONNX_TESTS)/test_quick_*.py

check-deps: deps
	$(call install,clang-format clang-tidy lua-check python3-venv libgomp1 libquadmath0 libonnx-testdata \
		clang libclang-rt-dev luarocks git man-db curl chromium)

# lua5.4 is not built with the sanitizers, so their library must be loaded into it first.
sanitize:
	$(MAKE) test BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g $(SANITIZERS)' \
		TEST_ENV="LD_PRELOAD=$$($(CC) -print-file-name=libasan.so)"

# The library's own test, under ThreadSanitizer. That cannot run with its addresses at random on every kernel.
sanitize-threads: all
	$(MAKE) $(BUILD)/threads/host-tests BUILD=$(BUILD)/threads CFLAGS='-O1 -g -fsanitize=thread'
	$(LUA_ENV) SGENGINE=$(abspath $(COMMAND)) HOST_TESTS='setarch -R $(abspath $(BUILD))/threads/host-tests' \
		$(LUA) "$$(command -v busted)" --filter=threads tests/api

FUZZ_TARGETS ?= symbol weights onnx tflite plain attributes notation
FUZZ_SECONDS ?= 10
FUZZ := $(BUILD)/fuzz
FUZZ_ENV = LUA_PATH_5_4='tests/?.lua;scripts/?.lua;scripts/?/init.lua;;' LUA_CPATH_5_4='$(BUILD)/lib/?.so;;'

$(BUILD)/fuzzer: $(call objects,tests/fuzz/harness.c) $(CORE_OBJECTS)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $^ $(LUA_LIBS) $(ENGINE_LIBS) -o $@

fuzzer:
	$(MAKE) $(FUZZ)/fuzzer BUILD=$(FUZZ) CC=clang CFLAGS='-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link'

# These are for a shell loop over $$target. What a target finds is left in $(FUZZ), with its log.
FUZZ_CORPUS = tests/fuzz/corpus/$$target.txt
FUZZ_STORED = $(FUZZ)/$$target.stored
UNPACK_CORPUS = rm -rf $(FUZZ_STORED) && mkdir $(FUZZ_STORED) && \
	$(LUA) tests/fuzz/corpus.lua unpack $(FUZZ_CORPUS) $(FUZZ_STORED) || exit
run_fuzzer = $(FUZZ_ENV) FUZZ_TARGET=$$target FUZZ_SCRATCH=$(FUZZ)/$$target.scratch $(FUZZ)/fuzzer \
	-max_len=4096 -timeout=60 -detect_leaks=0 -artifact_prefix=$(FUZZ)/$$target- $(1) \
	2>$(FUZZ)/$$target.log || { tail -n 40 $(FUZZ)/$$target.log; exit 1; }

fuzz: fuzzer $(MODULE)
	mkdir -p $(addprefix $(FUZZ)/,symbol weights onnx tflite plain attributes notation)
	$(FUZZ_ENV) $(LUA) tests/fuzz/seeds.lua $(FUZZ)
	for target in $(FUZZ_TARGETS); do \
		$(UNPACK_CORPUS); \
		$(call run_fuzzer,-max_total_time=$(FUZZ_SECONDS) $(FUZZ)/$$target $(FUZZ_STORED)); \
	done
	@echo "$(words $(FUZZ_TARGETS)) passed"

# Given files instead of folders, libFuzzer runs each of them once and mutates nothing.
fuzz-replay: fuzzer
	for target in $(FUZZ_TARGETS); do \
		$(UNPACK_CORPUS); \
		$(call run_fuzzer,$(FUZZ_STORED)/*); \
	done
	@echo "$(words $(FUZZ_TARGETS)) passed"

# To keep the corpus small, an input must reach new code; reaching old code more often is not enough.
# An input that once failed is stored whatever it reaches.
fuzz-store: fuzzer
	for target in $(FUZZ_TARGETS); do \
		$(UNPACK_CORPUS); \
		mkdir -p $(FUZZ)/$$target; \
		$(call run_fuzzer,-merge=1 -use_counters=0 $(FUZZ_STORED) $(FUZZ)/$$target); \
		$(LUA) tests/fuzz/corpus.lua pack $(FUZZ_CORPUS) $(FUZZ_STORED)/* \
			$$(find $(FUZZ) -maxdepth 1 -name "$$target-*" ! -name '*-slow-unit-*') || exit; \
	done

# The scripts that use these tools look for them here, whatever BUILD is.
WHEEL_TOOLS := build/wheel-tools
$(WHEEL_TOOLS)/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check auditwheel hatchling $$(grep -o 'ziglang==[0-9.]*' $<)
	touch $@

test-install: $(WHEEL_TOOLS)/ready
	tests/install.sh

test-wheel: $(WHEEL_TOOLS)/ready
	tests/install.sh wheel oldest_python newest_python oldest_glibc

test-clang:
	$(call install,clang)
	$(MAKE) test BUILD=$(BUILD)/clang CC=clang CFLAGS='-O1 -Werror'

test-musl test-aarch64 test-macos: test-%: $(WHEEL_TOOLS)/ready
	$(call install,dpkg-dev qemu-user)
	BUSTED_FLAGS='$(BUSTED_FLAGS)' tests/platforms.sh $*

test-fresh-root:
	$(call install,debootstrap)
	tests/fresh_root.sh $(SUITE)

$(VENV)/ready: tests/conformance/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

$(ONNX_VENV)/ready: $(ONNX_TESTS)/requirements.txt $(ONNX_TESTS)/compilers.txt
	$(PYTHON) -m venv $(ONNX_VENV)
	$(ONNX_VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	$(ONNX_VENV)/bin/pip install --quiet --disable-pip-version-check --no-deps -r $(ONNX_TESTS)/compilers.txt
	touch $@

$(LITERT_VENV)/ready: $(LITERT_TESTS)/requirements.txt
	$(PYTHON) -m venv $(LITERT_VENV)
	$(LITERT_VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

# ONNX Runtime would otherwise report its use over the network.
export ORT_DISABLE_TELEMETRY := 1

PYTEST_ENV = $(LUA_ENV) LUA=$(LUA) SGENGINE=$(abspath $(COMMAND)) CORPUS='$(CORPUS)' \
	PYTHONPATH=$(abspath bindings/python):$(abspath tests/tools)

conformance: conformance-mxnet conformance-onnx conformance-tflite conformance-torch

conformance-mxnet: all $(VENV)/ready
	$(PYTEST_ENV) $(VENV)/bin/pytest -q -p no:cacheprovider tests/conformance --ignore $(ONNX_TESTS) \
		--ignore $(LITERT_TESTS) --ignore $(TORCH_TESTS) $(PYTEST_FLAGS)

conformance-onnx: all $(ONNX_VENV)/ready
	$(PYTEST_ENV) $(ONNX_VENV)/bin/pytest -q -p no:cacheprovider $(ONNX_TESTS) $(PYTEST_FLAGS)

conformance-tflite: all $(LITERT_VENV)/ready
	$(PYTEST_ENV) $(LITERT_VENV)/bin/pytest -q -p no:cacheprovider $(LITERT_TESTS) $(PYTEST_FLAGS)

conformance-torch: all $(TORCH)/ready
	$(PYTEST_ENV) OMP_NUM_THREADS=1 $(TORCH)/bin/python -m pytest -q -p no:cacheprovider $(TORCH_TESTS) $(PYTEST_FLAGS)

HUNT_SEED ?= 0
HUNT_MODELS ?= 3000
hunt: all $(ONNX_VENV)/ready
	$(call install,valgrind)
	$(PYTEST_ENV) $(ONNX_VENV)/bin/python -B $(ONNX_TESTS)/hunt.py $(HUNT_SEED) $(HUNT_MODELS)

$(BUILD)/floor: tests/bench/floor.c
	$(CC) $(CFLAGS) $< $(YAJL_LIBS) -o $@

# PyPI's torch would bring 5 GB of CUDA.
$(TORCH)/ready: $(TORCH_TESTS)/requirements.txt $(TORCH_TESTS)/executorch.txt
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(abspath $(@D)) --channel conda-forge \
		python=3.11 pytorch-cpu=2.13 torchvision=0.28 onnx pip
	$(TORCH)/bin/pip install --quiet --disable-pip-version-check --root-user-action=ignore -r $<
	$(TORCH)/bin/pip install --quiet --disable-pip-version-check --root-user-action=ignore --no-deps \
		-r $(TORCH_TESTS)/executorch.txt
	touch $@

# The releases that the benchmarks compare with.
COMMIT_OF_first := b1c2327
COMMIT_OF_last := 8e85b42
RELEASES := $(foreach name,first last,$(BUILD)/released/$(name)/$(COMMIT_OF_$(name)))
$(RELEASES):
	rm -rf $(@D) && mkdir -p $(@D)
	git archive $(@F) | tar -x -C $(@D)
	$(MAKE) -C $(@D) BUILD=build CPPFLAGS='$(NANOPB_CFLAGS)' build/sgengine
	touch $@

bench: all $(RELEASES) $(BUILD)/floor $(VENV)/ready $(ONNX_VENV)/ready $(LITERT_VENV)/ready $(TORCH)/ready
	$(VENV)/bin/python tests/bench/bench.py $(BUILD) $(PARTS)

$(LINTERS)/ready:
	micromamba create --quiet --yes --prefix $(abspath $(LINTERS)) --channel conda-forge \
		lua-language-server=3.17.1 ruff=0.16.9 shellcheck=0.11.0
	touch $@

FORMAT_LUA := $(LINTERS)/bin/lua-language-server tests/lint/format.lua

lint-quick: $(LINTERS)/ready
	clang-format --dry-run --Werror $(C_FILES)
	LUA_PATH_5_4='tests/?.lua' $(LUA) tests/lint/main.lua '$(FORMATS)' \
		$(filter engine/% bindings/%,$(C_FILES)) $(LIBRARY)
	luacheck --quiet --no-color scripts tests
	$(FORMAT_LUA) check $(call files,scripts tests,lua)
	$(LINTERS)/bin/ruff check --no-cache tests scripts bindings
	$(LINTERS)/bin/ruff format --no-cache --check tests scripts bindings
	$(LINTERS)/bin/shellcheck .ci/run tests/*.sh

lint: lint-quick $(ONNX_VENV)/ready
	$(ONNX_VENV)/bin/mypy
	$(MAKE) all BUILD=$(BUILD)/strict CFLAGS='-O2 -Werror'
	printf '%s\n' $(SOURCES) | xargs -P "$$(nproc)" -I FILE clang-tidy --quiet FILE -- $(C_OPTIONS)
	$(LINTERS)/bin/lua-language-server --check=scripts --checklevel=Information \
		--configpath=$(abspath .luarc.json) --logpath=$(abspath $(BUILD))/luals

format: $(LINTERS)/ready
	clang-format -i $(C_FILES)
	$(FORMAT_LUA) write $(call files,scripts tests,lua)
	$(LINTERS)/bin/ruff format --no-cache tests scripts bindings
