#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# checkpatch --strict on each patch. The sender adds the sign-off, and the layout
# check answers checkpatch's question whether MAINTAINERS needs updating.
. "$(dirname "$0")/lib.sh"

options=(--strict --no-signoff --ignore FILE_PATH_CHANGES --showfile --show-types --terse --no-summary)
clean=$BUILD/checkpatch
mkdir -p "$clean"
cd "$clean" # where checkpatch keeps its own cache

# It is slow, so a patch that passed is remembered.
checkpatch() {
	local stamp
	stamp=$({ echo "$BASE ${options[*]}"; grep -avE '^(index|Date:) ' "$1"; } | digest)
	[ ! -e "$stamp" ] || return 0
	silent "$SRC/stock/scripts/checkpatch.pl" --root="$SRC/stock" "${options[@]}" "$1" && touch "$stamp"
}

for commit in $(commits); do
	store format-patch -1 --stdout --zero-commit "$commit" | sed '1,/^---$/{/^Patch: /d}' >"$TMP/patch"
	check "checkpatch: $(patch_name "$commit")" checkpatch "$TMP/patch"
done
