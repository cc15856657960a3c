#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# W=1 and sparse on the kernel objects that the series touches.
. "$(dirname "$0")/lib.sh"

sparse=$("$SCRIPTS/build-sparse")
use_source "$TIP"
use_config check

# Of the reports on standard input, those about a line that the series adds.
about_our_lines() {
	awk '
		FILENAME != "-" && /^\+\+\+ b\// { file = substr($2, 3) }
		FILENAME != "-" && /^@@ / {
			count = split($3, range, ",") == 2 ? range[2] : 1
			for (i = 0; i < count; i++)
				ours[file ":" (range[1] + i)]
		}
		FILENAME == "-" && match($0, /[^ :]+:[0-9]+/) {
			place = substr($0, RSTART, RLENGTH)
			gsub(/\/\.\//, "/", place)
			while (sub(/[^\/]+\/\.\.\//, "", place));
			if (place in ours && !seen[$0]++)
				print
		}' <(store diff-tree -p -U0 "$BASE" "$TIP") -
}

# W=1 includes kernel-doc. Both that and sparse object to some of upstream's lines.
analyse() {
	compile W=1 C=2 CHECK="$sparse" "$@" >"$TMP/reports" 2>&1 || { cat "$TMP/reports"; return 1; }
	about_our_lines <"$TMP/reports" | not_allowed sparse
}

# kbuild quietly goes on without a checker that it dislikes, so plant an error in
# a file of ours. The next checkout restores the file.
finds_planted() {
	local object
	object=$(touched --diff-filter=A "$BASE" "$TIP" | configured | head -n 1)
	[ -n "$object" ] || return 1
	sed -i "2i #include <linux/types.h>\n$1" "$SOURCE/${object%.o}.c"
	analyse "$object" >"$TMP/planted" || true
	use_source "$TIP"
	cat "$TMP/planted"
	grep -qE "$2" "$TMP/planted"
}

mapfile -t objects < <(touched "$BASE" "$TIP" | configured)
[ ${#objects[@]} -gt 0 ] || die "the series touches no object"
check "W=1 and sparse: ${#objects[@]} objects" silent analyse "${objects[@]}"
check 'sparse finds a planted use of a __user pointer' finds_planted \
	'static inline int peek(int __user *p) { return *p; } int planted(void); int planted(void) { return peek(NULL); }' \
	'dereference of noderef'
check 'W=1 finds a planted unused result' finds_planted \
	'void planted(void); void planted(void) { int unused; unused = 1; }' 'set but not used'
