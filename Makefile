CARGO_BIN := $(or $(CARGO_HOME),$(HOME)/.cargo)/bin
export PATH := $(PATH):$(CARGO_BIN)

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
CRS := $(TARGET)/debug/crs
EMACS ?= emacs
BATCH := $(EMACS) -Q --batch -L elisp -L tests/emacs
# Through `env`, because make itself looks for programs on the PATH that it started with.
CARGO := env cargo

.PHONY: demo test lint reference package bench fuzz kills properties test-local-model

# Sample pull requests in Emacs, or with ARGS=--web in the browser.
# ARGS='--command "llm -n"' puts your own model behind them.
demo:
	@.ci/install
	@echo "The demo opens in Emacs. For the browser, run: make demo ARGS=--web"
	$(CARGO) run --locked -- demo $(ARGS)

test: export CRS_TEST_NODE_MODULES = $(abspath tests/node/node_modules)
test:
	@.ci/install --tests
	$(CARGO) test --locked
	CRS_BIN=$(CRS) $(BATCH) -l tests/emacs/run.el
	CRS_BIN=$(CRS) npm test

lint:
	@.ci/install --linters
	$(CARGO) fmt --check
	$(CARGO) clippy --locked --all-targets -- --deny warnings
	$(BATCH) -l tests/emacs/lint.el
	shellcheck .ci/* tests/local-model
	npm run lint

# The snapshot of the protocol's schema, and the manual's page that is made from it.
reference:
	@.ci/install
	CRS_UPDATE=1 $(CARGO) test --locked --test integration schema::

# The Emacs package, as a tar for `package-install-file`. Its description is the header of crs.el.
PACKAGE = crs-$(shell sed -n 's/^;; Version: //p' elisp/crs.el)
package:
	rm -rf "$(TARGET)/$(PACKAGE)"
	mkdir -p "$(TARGET)/$(PACKAGE)"
	cp elisp/*.el LICENSE "$(TARGET)/$(PACKAGE)"
	$(EMACS) -Q --batch -l package elisp/crs.el \
	  --eval '(package-generate-description-file (package-buffer-info) "$(TARGET)/$(PACKAGE)/crs-pkg.el")'
	COPYFILE_DISABLE=1 tar --format=ustar -C "$(TARGET)" -cf "$(TARGET)/$(PACKAGE).tar" $(PACKAGE)

# ARGS can name some of: daemon, review, graph, growth, local, emacs, web. EMACS picks the Emacs.
bench:
	@.ci/install --browser
	EMACS=$(EMACS) $(CARGO) bench --locked --bench bench -- $(ARGS)

# Each parser for SECONDS, on inputs that no test has tried.
SECONDS ?= 180
fuzz:
	@.ci/install
	CRS_FUZZ_SECONDS=$(SECONDS) $(CARGO) test --locked --lib fuzz_ -- --nocapture

# The long form of the test that kills the daemon. SEED picks other moments.
SEED ?= 1
kills:
	@.ci/install
	CRS_KILLS=200 CRS_SEED=$(SEED) $(CARGO) test --locked --test integration kills:: -- --nocapture

# The long forms of the property tests. SEED is the first of their seeds.
properties: export CRS_SEED = $(SEED)
properties:
	@.ci/install
	CRS_CASES=20000 $(CARGO) test --locked --lib a_draft_never_moves_to_a_twin -- --nocapture
	CRS_CASES=100000 $(CARGO) test --locked --lib among_like_entries -- --nocapture
	CRS_CASES=500 $(CARGO) test --locked --test integration unkind_models:: -- --nocapture
	CRS_CASES=200 $(CARGO) test --locked --test integration walk:: -- --nocapture

# Every feature against llama.cpp, serving the model file GGUF.
test-local-model:
	@.ci/install
	tests/local-model "$(GGUF)"
