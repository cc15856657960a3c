#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# checkpatch --strict on each patch. The sender adds the sign-off, and the layout
# check answers checkpatch's question whether MAINTAINERS needs updating.
. "$(dirname "$0")/lib.sh"

options=(--strict --no-signoff --ignore FILE_PATH_CHANGES --showfile --show-types --terse --no-summary)
mkdir -p "$BUILD/checkpatch"
cd "$BUILD/checkpatch"

# It is slow, so its reports are remembered.
checkpatch() {
	local reports
	reports=$({ echo "$BASE ${options[*]}"; grep -avE '^(index|Date:) ' "$1"; } | digest)
	if [ ! -e "$reports" ]; then
		"$SRC/stock/scripts/checkpatch.pl" --root="$SRC/stock" "${options[@]}" "$1" >"$TMP/reports" 2>&1 ||
			[ -s "$TMP/reports" ] || return
		cp "$TMP/reports" "$reports"
	fi
	silent not_allowed checkpatch <"$reports"
}

for commit in $(commits); do
	store format-patch -1 --stdout --zero-commit "$commit" | sed '1,/^---$/{/^Patch: /d}' >"$TMP/patch"
	check "checkpatch: $(patch_name "$commit")" checkpatch "$TMP/patch"
done
