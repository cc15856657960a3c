#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Measure the rows of rows.sh on the kernels that were last built, and print the
# table. docs/performance.md has the method.
#   BENCH=REGEX   only the rows whose section, label or measurements match
#   WALL=N        boots of each kernel for the wall-clock ratios: 3, or 0 for none
#   PROFILE=1     also the instructions per hit in each function
. "$(dirname "$0")/../scripts/lib.sh"

bench=$ROOT/bench passes=${WALL:-3}
[[ $passes =~ ^(0|[1-9][0-9]*)$ ]] || die "WALL is a number of boots, not '$passes'"
make_tmp

build() {
	local flags=(-O2 -g -Wall -isystem "$BUILD/headers/usr/include")
	(lock user && "$SCRIPTS/headers")
	gcc "${flags[@]}" -D_GNU_SOURCE -fno-omit-frame-pointer -o "$tmp/measure" \
		-I "$ROOT/tools/testing/selftests/perf_events" -I "$SRC/user/tools/testing/selftests" \
		"$bench"/{main,sources,sinks,recorder,flip,tool}.c -lbpf -lm
	clang --target=bpf "${flags[@]}" -c -o "$tmp/flip.bpf.o" "$bench/flip.bpf.c"
	gcc "${flags[@]}" -shared -fPIC -o "$tmp/profile.so" "$bench/profile.c"
}

# section TITLE [sizes]: sizes are not times, so they have no wall-clock ratio.
section() { title=$1 kind=${2:-times}; }
row() { printf '%s\t' "$title" "$1" "$2" "${3:-}" "${4:-}"; echo "$kind"; }

flavor_of() { [ "$1" = stock ] && echo stock || echo default; }

# The size of all functions that stay after boot, without the padding between sections.
text_size() {
	nm -n -S -t d "$INSTALLED/$1/vmlinux" | awk '
		$NF == "_stext" { inside = 1 }
		$NF == "_etext" { inside = 0 }
		inside && NF == 4 && $1 != last { sum += $2; last = $1 }
		END { print sum }'
}

# measure KERNEL CLOCK: run what the rows want of that kernel, in one boot.
measure() {
	local kernel=$1 clock=$2 out=$tmp/$1.$2 flavor vm=()
	flavor=$(flavor_of "$kernel")
	awk -F '\t' -v clock="$clock" 'clock != "wall" || $6 == "times" { print $3; print $4 }' \
		"$tmp/rows" | sed -n "s|^$kernel/\(.*:\)|\1|p" | awk '!seen[$0]++' >"$out.names"
	[ -s "$out.names" ] || return 0

	case $kernel.$clock in
	smp.*) vm=(--cpus 4) ;;
	*.wall) vm=(--cpus 1) ;;
	*)
		vm=(--icount)
		[ "${PROFILE:-0}" = 0 ] || vm+=(--qemu -plugin --qemu "$tmp/profile.so,out=$out.counts")
		;;
	esac

	say "$kernel kernel, $clock: $(wc -l <"$out.names") measurements"
	cp "$INSTALLED/$flavor/System.map" "$out.map"
	# shellcheck disable=SC2016 # for the guest's shell
	"$SCRIPTS/vm" --flavor "$flavor" "${vm[@]}" --timeout 900 --memory 768 \
		--append 'quiet nokaslr norandmaps nowatchdog' -- \
		sh -c 'cp "$0/measure" "$0/flip.bpf.o" /bin/busybox /run && cd /run &&
			exec ./measure "$1" <"$2"' "$tmp" "$clock" "$out.names" >"$out" || echo "$kernel" >>"$tmp/failed"
	awk -v OFS='\t' -v clock="$clock" -v kernel="$kernel" \
		'{ print clock, kernel "/" $1, $2 }' "$out" >>"$tmp/results"
}

# shellcheck source=bench/rows.sh
. "$bench/rows.sh" >"$tmp/all"
grep -iE -e "${BENCH:-.}" "$tmp/all" >"$tmp/rows" || die "no row matches BENCH='${BENCH:-}'"
build

for kernel in new stock; do
	[ -f "$INSTALLED/$(flavor_of $kernel)/vmlinux" ] || die "no $kernel kernel yet: run 'make bench'"
	printf 'icount\t%s/text\t%s\n' $kernel "$(text_size "$(flavor_of $kernel)")" >>"$tmp/results"
done

# Instruction counts do not depend on the host's load. Wall-clock times do.
{ measure stock icount; measure smp icount; } &
measure new icount
wait $!
for ((pass = 0; pass < passes; pass++)); do
	measure stock wall
	measure new wall
done

status=0
sort -t $'\t' -k3,3n -o "$tmp/results" "$tmp/results"
awk -F '\t' -f "$bench/table.awk" "$tmp/results" "$tmp/rows" || status=1
for counts in "$tmp"/*.counts; do
	out=${counts%.counts}
	awk -v kernel="$(basename "$out" .icount)" -f "$bench/profile.awk" "$out.map" "$out" "$counts"
done
[ ! -e "$tmp/failed" ] || die "a guest reported a failure"
exit $status
