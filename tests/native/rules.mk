# The native tests, under each sanitizer. A folder of the core is one translation unit here, which
# halves the time to build.
SANITIZERS := thread address
SANITIZE_thread := -fsanitize=thread
SANITIZE_address := -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS
NATIVE_FLAGS := -std=c++20 -Og -g1 -ffp-contract=off -Wall -Wextra -fPIC -pthread -I. -Inative \
  $(if $(SPECTRE_WERROR),-Werror)
TARGETS := $(if $(filter x86_64,$(shell uname -m)),avx2 avx512,neon)
FLAGS_avx2 := -mavx2
FLAGS_avx512 := -mavx512cd -mavx512dq -mavx512bw
XSIMD := -isystem $$(echo $(VENV)/lib/*/site-packages/pythran)
NATIVE_UNITS := match stream expr speculate others $(TARGETS:%=vector-%) tests
sources_in = $(sort $(shell find $(addprefix native/,$(1)) -name '*.cpp'))
SOURCES_match := $(call sources_in,match)
SOURCES_stream := $(call sources_in,stream)
SOURCES_expr := $(wildcard native/expr/*.cpp)
SOURCES_speculate := $(call sources_in,speculate run window output)
SOURCES_others := $(filter-out native/columns/vector/%,$(call sources_in,columns input threads))
SOURCES_tests := $(wildcard tests/native/*.cpp)

define sanitized
build/native-$(1)/%.o: $(CXX_FILES) tests/native/rules.mk | doctest
	@mkdir -p $$(@D)
	@printf '#include "%s"\n' $$(SOURCES_$$*) > $$(@:.o=.cpp)
	$(CXX) $(NATIVE_FLAGS) $(SANITIZE_$(1)) -c $$(@:.o=.cpp) -o $$@

build/native-$(1)/vector-%.o: native/columns/vector/kernels.cpp native/columns/kernels.hpp $(TOOLS)
	@mkdir -p $$(@D)
	$(CXX) $(NATIVE_FLAGS) $(SANITIZE_$(1)) $$(XSIMD) $$(FLAGS_$$*) -DSPECTRE_TARGET=$$* -c $$< -o $$@

build/native-$(1)/tests: $(NATIVE_UNITS:%=build/native-$(1)/%.o)
	$(CXX) -pthread $(SANITIZE_$(1)) $$^ -o $$@

# Older sanitizers cannot cope with the wide address randomisation of newer kernels.
test-$(1): build/native-$(1)/tests
	$$$$(setarch -R true 2>/dev/null && echo setarch -R) $$<
endef

$(foreach sanitizer,$(SANITIZERS),$(eval $(call sanitized,$(sanitizer))))

# The rest of the core is driven from Python, so it is tested there, in a sanitized copy of the package.
SANITIZED := build/native-address/package
DRIVEN := $(patsubst %.cpp,build/native-address/%.driven.o,\
  $(call sources_in,bindings expr/functions expr/yyjson))

build/native-address/%.driven.o: %.cpp $(CXX_FILES) $(DEPENDENCIES)
	@mkdir -p $(@D)
	$(CXX) $(NATIVE_FLAGS) $(SANITIZE_address) -fvisibility-inlines-hidden -Wno-attributes \
	  $$($(BIN)/python -m pybind11 --includes) -isystem $(wildcard $(VENV)/lib/*/site-packages/yyjson) \
	  -c $< -o $@

test-sanitized: $(DRIVEN) $(filter-out %/tests.o,$(NATIVE_UNITS:%=build/native-address/%.o))
	rm -rf $(SANITIZED) && mkdir -p $(SANITIZED) && cp -r spectre $(SANITIZED)
	rm -f $(SANITIZED)/spectre/_core*.so
	$(CXX) -shared -pthread $(SANITIZE_address) $^ -o $(SANITIZED)/spectre/_core.so
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	  ASAN_OPTIONS=detect_leaks=0 $$(setarch -R true 2>/dev/null && echo setarch -R) \
	  $(BIN)/pytest -o pythonpath="$(SANITIZED) ." --import-mode=append --capture=sys -q tests/test_language_cases.py \
	  tests/rules/test_index.py tests/test_accelerators.py $(addprefix tests/language/test_,functions.py nested.py json.py) \
	  $(addprefix tests/stream/test_,columns.py properties.py snapshots.py stream.py)

test-neon: $(TOOLS) | doctest
	@scripts/require qemu
	@mkdir -p build/neon && ln -sfn /usr/include/doctest build/neon/doctest
	aarch64-linux-gnu-g++ $(NATIVE_FLAGS) -O3 -static -isystem build/neon $(XSIMD) -DSPECTRE_TARGET=neon \
	  native/columns/kernels.cpp native/columns/vector/kernels.cpp tests/native/test_kernels.cpp \
	  tests/native/main.cpp -o build/neon/tests
	qemu-aarch64 build/neon/tests

.PHONY: test-neon test-sanitized doctest $(SANITIZERS:%=test-%)
doctest:
	@scripts/require doctest
