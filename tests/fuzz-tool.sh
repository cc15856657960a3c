#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Fuzz perf persistent list and save with images, regions and crash dumps.
. "$(dirname "$0")/fuzz/lib.sh"

# Our files are compiled as perf's build does it, and come before its own copies.
build_target() {
	local perf=$builds/perf flags ours
	mapfile -t flags < <(sed -n 's/^cmd_.* := //p' "$perf/util/persistent/.image.o.cmd" |
		tr ' ' '\n' | grep -E '^-(I|D[A-Z_0-9=]+$)' | grep -v FORTIFY)
	mapfile -t ours < <(printf '%s\n' "$ROOT"/tools/perf/util/persistent/*.c |
		grep -vE '/(archive|create|follow|recorder)\.c$')

	link_target -O0 -I"$ROOT/tools/perf/util/persistent" "${flags[@]}" \
		-I"$sources/perf/tools/perf/util/persistent" "$targets/tool.c" "${ours[@]}" \
		"$TMP/mutate.o" -Wl,--allow-multiple-definition "$perf/libperf-util.a" \
		"$perf"/lib{symbol/libsymbol,perf/libperf,api/libapi,bpf/libbpf}.a -lkdumpfile -lelf -lz
}

check "the seeds are made" prepare_images
cp "$TMP"/images/{flight,full,later,pt,other,unended}.img \
	"$TMP"/images/{one,pt,symbols,holes}.dump \
	"$TMP"/images/{flight,full,pt,traced,stale,shared,repeated}.region \
	"$ROOT/tests/tool/version-1.img" "$corpus"

check "the target builds" build_target
fuzz "any input gives a file, damage or an error, at a bounded cost" 1500 \
	-malloc_limit_mb=8 -close_fd_mask=3
