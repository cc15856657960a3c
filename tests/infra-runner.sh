#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The test runner and .ci/run count every kind of failure.
. "$(dirname "$0")/lib.sh"

mkdir -p "$TMP/tests" "$TMP/ci/.ci"
echo 'echo "ok - a"; echo "ok - b # SKIP no hardware"' >"$TMP/tests/good.sh"
echo 'echo "not ok - a"' >"$TMP/tests/bad.sh"
echo 'echo "ok - a"; exit 3' >"$TMP/tests/dies.sh"
echo 'true' >"$TMP/tests/mute.sh"

# The last line of a command's output, and its status.
outcome() {
	"$@" 2>/dev/null | tail -n 1 | tr '\n' ' '
	echo "(${PIPESTATUS[0]})"
}
run() { TESTS=$1 TEST_DIR=$TMP/tests TEST_LOGS=$TMP/logs outcome "$ROOT/scripts/run-tests"; }
check_eq 'a skip is no pass' '1 passed, 0 failed, 1 skipped (0)' "$(run good)"
check_eq 'a failure' '0 passed, 1 failed, 0 skipped (1)' "$(run bad)"
check_eq 'a script that dies' '1 passed, 1 failed, 0 skipped (1)' "$(run dies)"
check_eq 'a script that reports nothing' '0 passed, 1 failed, 0 skipped (1)' "$(run mute)"

# CI makes "test" twice, the second time for the debug kernel.
cp "$ROOT/.ci/run" "$TMP/ci/.ci"
ci() {
	printf 'test:\n\t@%s\nlint:\n\t@echo 2 passed, 0 failed, 1 skipped\n' "$1" >"$TMP/ci/Makefile"
	outcome bash "$TMP/ci/.ci/run"
}
check_eq 'CI adds up' '8 passed, 0 failed, 1 skipped (0)' "$(ci 'echo 3 passed, 0 failed, 0 skipped')"
check_eq 'CI fails with a test' '8 passed, 4 failed, 1 skipped (1)' "$(ci 'echo 3 passed, 2 failed, 0 skipped; false')"
check_eq 'CI fails with the build' '2 passed, 2 failed, 1 skipped (1)' "$(ci false)"
