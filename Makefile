# SPDX-License-Identifier: GPL-2.0
# Each target is a script in scripts/; docs/development.md describes them.
# Variables given on the command line reach the scripts through the environment.

.NOTPARALLEL:
MAKEFLAGS += --no-print-directory
PARTS := kernel perf selftests samples
.PHONY: all $(PARTS) packages tree export series test lint bench demo \
	check-patches check-configs docs

all: $(PARTS)

$(PARTS): packages
	@scripts/build-$@

packages:
	@scripts/packages

tree export series lint: packages
	@scripts/$@

check-patches check-configs docs: packages
	@scripts/lint $(@:check-%=%)

# The tests read what the patched perf writes with an unpatched one.
test: all
	@FLAVOR=default scripts/build-perf
	@FLAVOR=stock scripts/build-perf
	@scripts/run-tests

bench: all
	@FLAVOR=stock scripts/build-kernel
	@bench/run.sh

demo: kernel perf
	@scripts/demo
