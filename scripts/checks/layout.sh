#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Nothing in the repository is left out of the series, or out of MAINTAINERS.
. "$(dirname "$0")/lib.sh"

cd "$ROOT"

unlisted_patches() {
	comm -23 <(printf '%s\n' patches/*.patch) <(series_names patches/series | sed 's|^|patches/|' | sort)
}

# Files in the kernel's directories, but for scripts/, which is ours.
files_without_patch() {
	repository_files | grep -E "^($(store ls-tree -d --name-only "$BASE" | grep -vx scripts | paste -sd '|'))/" |
		comm -23 - <(series_adds | sort)
}

# An F: pattern with a final slash takes in all below it; "*" stays in one directory.
unmaintained_files() {
	store cat-file blob "$TIP:MAINTAINERS" |
		sed -n '/^PERFORMANCE EVENTS SUBSYSTEM$/,/^$/s/^F:\t//p' |
		sed 's/\./\\./g; s|\*|[^/]*|g; s|/$|/.*|' >"$TMP/patterns"
	series_adds | grep -vxf "$TMP/patterns" || [ $? = 1 ]
}

# The tools' perf_event.h lags the kernel's, so only our lines are compared.
bare() { sed 's|/\*.*||; /^\s*\*/d; s/\s//g; /^$/d'; }
missing_from_copy() {
	store diff-tree -p "$BASE" "$TIP" -- "$1" | sed -n '/^+++/d; s/^+//p' | bare | sort -u |
		comm -23 - <(store cat-file blob "$TIP:tools/$1" | bare | sort -u)
}

check "the tools' perf_event.h has all that we add" silent missing_from_copy include/uapi/linux/perf_event.h
check 'patches/series lists every patch' silent unlisted_patches
check 'a patch adds every file at a kernel path' silent files_without_patch
check "perf's entry in MAINTAINERS covers every added file" silent unmaintained_files
for copy in $(series_adds | grep '^tools/include/uapi/'); do
	check "$copy is the kernel's" diff -u "${copy#tools/}" "$copy"
done
