# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2034
# Helpers for the tests of perf persistent that need no guest. They work in $TMP.
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

installed=$(setting HOST_INSTALLED)
PATH=$(realpath "$installed/perf"):$PATH
readers=(perf "$(realpath "$installed/perf-stock")/perf" /usr/bin/perf)
reader_names=(patched unpatched Debian)
export PERF_BUILDID_DIR=$TMP/debug PERF_CONFIG=/dev/null PYTHONDONTWRITEBYTECODE=1
cd "$TMP" || exit

generate() { python3 "$ROOT/tests/tool/generate.py" "$@"; }

# save OPTION...: to out.data, with the report in report. Prints the status.
save() {
	rm -f out.data
	perf persistent save -o out.data "$@" 2>report
	echo $?
}

# reported NAME LINE-REGEX: passes if the last save's report has such a line.
reported() { check "$1" sh -c 'grep -qxE "$0" report || ! cat report' "$2"; }

squeeze() { sed -E 's/[[:space:]]+/ /g; s/^ //; s/ $//; /^$/d'; }

# each_reader NAME WANTED ARGUMENT...: all three perfs print WANTED, but for white space.
each_reader() {
	local i
	for i in "${!readers[@]}"; do
		check_eq "$1 (${reader_names[i]} perf)" "$2" \
			"$("${readers[i]}" "${@:3}" 2>errors | squeeze || cat errors)"
	done
}
