#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: upstream.sh SOURCES SECONDS [SUITES]
# Run upstream's perf selftests and "perf test". Prints a name, a tab and the results.

for file in "$1"/stock/tools/testing/selftests/perf_events/*.c; do
	name=$(basename "$file" .c)
	"$SELFTESTS/$name" 2>&1 | sed -nE "/# SKIP/s/^ok/Skip/; s/^(ok|not ok|Skip) [0-9]+ (\S+).*/$name: \2\t\1/p"
done

# perf finds its shell tests from the working directory, and they write there.
mkdir /tmp/tools
ln -s "$1/perf/tools/perf" /tmp/tools
cd /tmp || exit
# shellcheck disable=SC2086 # a list
perf test list $3 2>&1 | sed -nE 's/^ *([0-9]+): /\1 /p' | while read -r number name; do
	timeout -k 5 "$2" perf test -S "$number" >log 2>&1 </dev/null
	if (($? >= 124)); then
		results=late
	else
		results=$(sed -nE 's/^ *[0-9.]+:.*: (Ok|FAILED|Skip).*/\1/p' log | xargs)
	fi
	printf 'perf test %s\t%s\n' "$name" "${results:-nothing}"
done
