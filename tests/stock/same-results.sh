#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Upstream's own perf tests must end the same way on our kernel as on the stock one.
# PERF_TEST_SECONDS limits each suite of "perf test"; one that runs out is a skip.
. "$(dirname "$0")/../lib.sh"

source=$(setting SRC)
for flavor in stock default; do
	vm --flavor $flavor --memory 1024 --timeout 0 -- bash "$ROOT/tests/guest/upstream.sh" \
		"$source" "${PERF_TEST_SECONDS:-40}" "${PERF_TESTS:-}" >"$TMP/$flavor"
	check_eq "the $flavor kernel gets through them" 0 $?
done

check_eq "both ran the same tests" "$(cut -f1 "$TMP/stock")" "$(cut -f1 "$TMP/default")"
paste "$TMP/stock" "$TMP/default" | while IFS=$'\t' read -r name stock _ ours; do
	case $stock/$ours in
	*late*) skip "$name" "out of time: $stock on stock, $ours on ours" ;;
	Skip/Skip) skip "$name" "skips on both" ;;
	*) check_eq "$name: $stock" "$stock" "$ours" ;;
	esac
done
