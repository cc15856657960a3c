#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel objects that the series touches compile without a warning in each
# configuration of configs/matrix, or in those named in $CONFIGS.
. "$(dirname "$0")/lib.sh"

"$SCRIPTS/packages" cross
use_source "$TIP"

# Nothing is linked, so look for what a link would miss: calls into objects of ours
# that this configuration leaves out, and the 64-bit division that i386 lacks.
builds() {
	local objects
	use_config "$@" || return
	mapfile -t objects < <(touched "$BASE" "$TIP" | configured)
	compile W=1 "${objects[@]}" && needed "${objects[@]}" | none_of "$TMP/ours"
}

use_config check
mapfile -t everything < <(touched --diff-filter=A "$BASE" "$TIP" | configured)
compile W=1 "${everything[@]}"
{
	defined "${everything[@]}"
	echo '__u?(div|mod|divmod)di[34]'
} >"$TMP/ours"

while read -r name arch options; do
	[[ " ${CONFIGS:-$name} " == *" $name "* ]] || continue
	export CROSS_ARCH=${arch#x86}
	# shellcheck disable=SC2086 # a list
	check "$name" builds "matrix-$arch" $options </dev/null
done < <(grep '^[^#]' "$ROOT/configs/matrix")
