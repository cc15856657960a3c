#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Build the pages that the series adds, and no others, into out/docs with the
# kernel's Sphinx set-up.
. "$(dirname "$0")/lib.sh"

use_source "$TIP" docs Documentation MAINTAINERS Makefile include kernel samples scripts tools
cd "$SOURCE"
mapfile -t pages < <(series_adds | sed -n 's|^Documentation/\(.*\)\.rst$|\1|p')
mkdir "$TMP/Documentation"
ln -s "$SOURCE/MAINTAINERS" "$TMP"
{
	printf '%s\n' 'perf recorders, gates and wakeups' ================================= '' '.. toctree::' ''
	printf '   %s\n' "${pages[@]}"
} >"$TMP/Documentation/index.rst"

in_an_index() { grep -qE "^\s+${1##*/}(\.rst)?\$" "Documentation/${1%/*}/index.rst"; }
for page in "${pages[@]}"; do
	install -D -m 644 "Documentation/$page.rst" "$TMP/Documentation/$page.rst"
	check "$page is in its index" in_an_index "$page"
done

# Our pages have no figures, and some of upstream's ABI entries are duplicates.
sphinx() {
	# Debian's interpreter, which sees Debian's Sphinx.
	srctree=$SOURCE /usr/bin/python3 -B -m sphinx -q -E -b html -c Documentation -d "$TMP/doctrees" \
		-D kerneldoc_srctree="$SOURCE" "$TMP/Documentation" "$ROOT/out/docs" 2>&1 |
		sed '/^Using .* theme$/d; /dot(1) not found/d; /is defined [0-9]* times/{/devices-persistent/!d}'
}
check "Sphinx: ${#pages[@]} pages" silent sphinx

for file in $(series_adds | grep '^Documentation/ABI/'); do
	install -D -m 644 "$file" "$TMP/${file#Documentation/}"
done
[ ! -d "$TMP/ABI" ] || check 'the ABI entries parse' silent python3 -B tools/docs/get_abi.py -D "$TMP/ABI" validate
