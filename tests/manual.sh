#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Boot with the manual's parameters and run its commands, crashes included.
. "$(dirname "$0")/lib.sh"

# blocks LANGUAGE: the lines of the manual's code blocks in that language.
blocks() {
	awk -v start=".. code-block:: $1" '
		/^[^ ]/ { inside = $0 == start }
		inside && sub(/^   /, "")' "$ROOT/Documentation/admin-guide/perf-persistent.rst"
}

blocks console >"$TMP/session"
crashes=$(grep -c sysrq-trigger "$TMP/session")
guest manual --memory 1024 --share "$TMP" --reboots "$crashes" --timeout 400 \
	--append "$(blocks none | xargs)" -- "$TMP"
check_eq "every command ran" "$(grep -c '^# ' "$TMP/session")" "$(cat "$TMP/done")"
