# SPDX-License-Identifier: GPL-2.0
# Each target is a script in scripts/; docs/development.md describes them.
# Variables given on the command line reach the scripts through the environment.

.NOTPARALLEL:
MAKEFLAGS += --no-print-directory
PARTS := kernel perf selftests samples
.PHONY: all $(PARTS) packages tree export series test test-stock coverage lint bench demo \
	check-patches check-configs docs deb test-deb

all: $(PARTS)

$(PARTS): packages
	@scripts/build-$@

packages:
	@scripts/packages

tree export series lint deb: packages
	@scripts/$@

check-patches check-configs docs: packages
	@scripts/lint $(@:check-%=%)

# The tests read what the patched perf writes with an unpatched one, in the guest and on the host.
test: all
	@for arch in $(sort x86_64 $(ARCH)); do for flavor in default stock; do \
		ARCH=$$arch FLAVOR=$$flavor scripts/build-perf || exit; done; done
	@scripts/run-tests

test-stock: all
	@FLAVOR=stock scripts/build-kernel
	@TEST_DIR=$(CURDIR)/tests/stock scripts/run-tests

coverage: export VM_COVERAGE := $(CURDIR)/out/coverage
coverage:
	@rm -rf out/coverage && mkdir -p out/coverage
	@$(MAKE) test FLAVOR=debug
	@scripts/coverage

bench: all
	@FLAVOR=stock scripts/build-kernel
	@bench/run.sh

demo: kernel perf
	@scripts/demo

test-deb: packages
	@tests/deb/run
