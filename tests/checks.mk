# The checks beyond `make test`. docs/development.md describes them.

CORPUS ?=
VENV := $(BUILD)/venv
ONNX_VENV := $(BUILD)/onnx-venv
ONNX_TESTS := tests/conformance/onnx_runtime
LINTERS := $(BUILD)/linters
C_FILES := $(SOURCES) $(wildcard engine/*.h engine/*/*.h engine/*/*/*.h bindings/*.h)
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

.PHONY: check-deps sanitize conformance conformance-mxnet conformance-onnx bench lint format

check-deps: deps
	$(call install,clang-format clang-tidy lua-check python3-venv libgomp1 libquadmath0 libonnx-testdata)

# lua5.4 is not built with the sanitizers, so their library must be loaded into it first.
sanitize:
	$(MAKE) test BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g $(SANITIZERS)' \
		TEST_ENV="LD_PRELOAD=$$($(CC) -print-file-name=libasan.so)"

$(VENV)/ready: tests/conformance/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

$(ONNX_VENV)/ready: $(ONNX_TESTS)/requirements.txt
	$(PYTHON) -m venv $(ONNX_VENV)
	$(ONNX_VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

PYTEST_ENV = $(LUA_ENV) LUA=$(LUA) SGENGINE=$(abspath $(COMMAND)) CORPUS='$(CORPUS)'

conformance: conformance-mxnet conformance-onnx

conformance-mxnet: all $(VENV)/ready
	$(PYTEST_ENV) $(VENV)/bin/pytest -q -p no:cacheprovider tests/conformance --ignore $(ONNX_TESTS) \
		$(PYTEST_FLAGS)

conformance-onnx: all $(ONNX_VENV)/ready
	$(PYTEST_ENV) $(ONNX_VENV)/bin/pytest -q -p no:cacheprovider $(ONNX_TESTS) $(PYTEST_FLAGS)

$(BUILD)/floor: tests/bench/floor.c
	$(CC) $(CFLAGS) $< -lyajl -o $@

$(BUILD)/torch/ready:
	micromamba create --quiet --yes --prefix $(abspath $(@D)) --channel conda-forge python=3.11 pytorch-cpu=2.13
	touch $@

bench: all $(BUILD)/floor $(VENV)/ready $(ONNX_VENV)/ready $(BUILD)/torch/ready
	$(VENV)/bin/python tests/bench/bench.py $(BUILD) $(PARTS)

$(LINTERS)/ready:
	micromamba create --quiet --yes --prefix $(abspath $(LINTERS)) --channel conda-forge \
		stylua=2.5.2 lua-language-server=3.17.1 ruff shellcheck
	touch $@

lint: $(LINTERS)/ready
	$(MAKE) all BUILD=$(BUILD)/strict CFLAGS='-O2 -Werror'
	clang-format --dry-run --Werror $(C_FILES)
	printf '%s\n' $(SOURCES) | xargs -P "$$(nproc)" -I FILE clang-tidy --quiet FILE -- $(C_OPTIONS)
	luacheck --quiet --no-color scripts tests
	$(LINTERS)/bin/stylua --check scripts tests
	$(LINTERS)/bin/lua-language-server --check=scripts --checklevel=Information \
		--configpath=$(abspath .luarc.json) --logpath=$(abspath $(BUILD))/luals
	$(LINTERS)/bin/ruff check --no-cache tests scripts
	$(LINTERS)/bin/ruff format --no-cache --check tests scripts
	$(LINTERS)/bin/shellcheck .ci/run

format: $(LINTERS)/ready
	clang-format -i $(C_FILES)
	$(LINTERS)/bin/stylua scripts tests
	$(LINTERS)/bin/ruff format --no-cache tests scripts
