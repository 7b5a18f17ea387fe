# The same targets serve people and CI. `make help` lists them.

EMACS ?= emacs
CARGO ?= cargo
# Extra words for the test or bench program: `make test-rust ONLY=edit_body`.
ONLY ?=
PREFIX ?= $(HOME)/.local
# All targets share one build. With PROFILE=dev, tests compile the dependencies again, but each later edit sooner.
PROFILE ?= release
export EMACS CARGO ONLY

SUFFIX := $(if $(filter Darwin,$(shell uname)),dylib,so)
# The program finds the Lisp from target/, so $CARGO_TARGET_DIR must not move it.
CARGO_FLAGS := --locked --target-dir target --profile $(PROFILE)
export ORG_MCP_BUILD := $(CURDIR)/target/$(PROFILE:dev=debug)
LISP := $(filter-out %-autoloads.el,$(wildcard lisp/*.el))
LISP_TESTS := $(wildcard test/lisp/*-test.el)
# No Emacs started here reads or writes the real home.
BATCH = scripts/scratch-home $(EMACS) -Q --batch --eval '(setq load-prefer-newer t)' -L lisp

.PHONY: all embedder help emacs lisp install uninstall package dist demo test test-rust test-heavy test-lisp test-sdk test-install \
  lint lint-rust lint-lisp lint-scripts bench clean

all: lisp ## Build target/release/org-mcp and the module, and compile the Lisp
	$(CARGO) build $(CARGO_FLAGS)

embedder: ## Build org-mcp-embed, for search by meaning; `make embedder install` installs it too
	$(CARGO) build $(CARGO_FLAGS) --manifest-path embedder/Cargo.toml

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 14

emacs:
	@scripts/need-emacs

# Rewritten only when it changes, so that another Emacs recompiles the Lisp.
target/emacs-version: emacs
	@mkdir -p target
	@$(EMACS) --version | cmp -s - $@ || $(EMACS) --version >$@

lisp: $(LISP:.el=.elc)

# Any file may use another's macros, so a change recompiles them all.
lisp/%.elc: lisp/%.el $(LISP) target/emacs-version
	@$(BATCH) -f batch-byte-compile $<

# A shell leaves the ~ in PREFIX=~/x alone, unless it is bash.
ROOT = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))

install: | emacs ## Build, and install bin/org-mcp and all it needs under PREFIX (~/.local)
	WITH_EMBEDDER=$(filter embedder,$(MAKECMDGOALS)) scripts/install "$(ROOT)"

uninstall: ## Remove what install or M-x org-mcp-setup put under PREFIX
	rm -rf "$(ROOT)/bin/org-mcp" "$(ROOT)/lib/org-mcp" "$(ROOT)/share/org-mcp"

package: ## Make dist/org-mcp-VERSION.tar, for M-x package-install-file
	@scripts/package

dist: | emacs ## Make an archive in dist/ that runs on this platform with no Rust
	@WITH_EMBEDDER=$(filter embedder,$(MAKECMDGOALS)) scripts/dist

demo: all ## Edit a copy of examples/ through the bridge, and show the diff
	@scripts/scratch-home scripts/demo

test: test-lisp test-rust ## Run the tests; ORG_MCP_REAL=DIR adds the notes in DIR/org and DIR/markdown

# The tests and benchmarks of search by meaning run only if a variable names a model's folder.
EMBEDDER := $(if $(ORG_MCP_MODEL)$(ORG_MCP_MULTILINGUAL_MODEL),embedder)

test-rust: lisp $(EMBEDDER)
	$(CARGO) test $(CARGO_FLAGS) -- $(ONLY)

test-heavy: lisp ## Run the bridge tests and cases under an init with org-roam, evil and more; needs Debian's packages
	$(BATCH) -l test/init/packages.el -f test-packages-compile
	ORG_MCP_HEAVY=1 $(CARGO) test $(CARGO_FLAGS) --test bridge --test cases -- $(ONLY)

test-lisp: all
	ORG_MCP_MODULE="$(ORG_MCP_BUILD)/liborg_mcp.$(SUFFIX)" $(BATCH) -L test/lisp \
	  $(addprefix -l ,$(LISP_TESTS)) --eval '(ert-run-tests-batch-and-exit (getenv "ONLY"))'

target/venv/ready: test/sdk/requirements.txt
	python3 -m venv target/venv
	target/venv/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

test-sdk: all target/venv/ready ## Drive the bridge with the official MCP SDK for Python
	target/venv/bin/python -B -m unittest discover -s test/sdk

test-install: all ## Install in every supported way into scratch homes, and edit a note; needs git
	CARGO_HOME="$${CARGO_HOME:-$$HOME/.cargo}" RUSTUP_HOME="$${RUSTUP_HOME:-$$HOME/.rustup}" \
	  CARGO_TARGET_DIR="$(CURDIR)/target" $(BATCH) -L test/lisp -l test/install/org-mcp-install-test.el \
	  --eval '(ert-run-tests-batch-and-exit (getenv "ONLY"))'

lint: lint-rust lint-lisp lint-scripts ## Run every linter

lint-rust:
	$(CARGO) fmt --check
	$(CARGO) clippy $(CARGO_FLAGS) --all-targets -- -D warnings
	$(CARGO) fmt --check --manifest-path fuzz/Cargo.toml
	$(CARGO) clippy $(CARGO_FLAGS) --manifest-path fuzz/Cargo.toml -- -D warnings
	$(CARGO) fmt --check --manifest-path embedder/Cargo.toml
	$(CARGO) clippy $(CARGO_FLAGS) --manifest-path embedder/Cargo.toml -- -D warnings

lint-lisp: lisp
	$(BATCH) -L test/lisp -l test/lisp/org-mcp-lint.el -f org-mcp-lint-batch $(LISP) $(wildcard test/*/*.el)

lint-scripts: target/venv/ready
	target/venv/bin/ruff check --quiet --no-cache test/sdk
	target/venv/bin/ruff format --quiet --no-cache --check test/sdk
	target/venv/bin/shellcheck check.sh .ci/run scripts/*

bench: lisp $(EMBEDDER) ## Measure speed and memory against their baselines; needs rg
	$(CARGO) bench $(CARGO_FLAGS) --bench bench -- $(ONLY)

clean: ## Remove all that was built
	rm -rf target dist lisp/*.elc
