#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Fuzz the perf_persistent= parser on the host, with coverage, ASan, UBSan and
# failing allocations. FUZZ_RUNS and FUZZ_SEED ask for a longer or another run.
. "$(dirname "$0")/lib.sh"

# shellcheck disable=SC2016 # for the shell that knows the cache
{ read -r src; read -r build; } < <(bash -c '. "$0"; echo "$SRC/stock"; echo "$BUILD/$FLAVOR"' \
	"$ROOT/scripts/lib.sh")
ours=$ROOT/kernel/events/persistent

build_target() {
	local dir flags=(-nostdinc -I"$TMP" -I"$ours" -I"$ROOT/include")
	for dir in arch/x86/include include arch/x86/include/uapi include/uapi; do
		flags+=(-I"$src/$dir")
	done
	for dir in arch/x86/include/generated include arch/x86/include/generated/uapi \
		include/generated/uapi; do
		flags+=(-I"$build/$dir")
	done

	# The kernel's configuration, less what needs gcc or a running kernel.
	mkdir -p "$TMP/generated"
	grep -vE 'CONFIG_(CC_HAS_|CC_IS_GCC|USE_X86_SEG|KASAN|FORTIFY|CPUMASK_OFFSTACK|DEBUG_PER_CPU)' \
		"$build/include/generated/autoconf.h" >"$TMP/generated/autoconf.h" || return

	# lib/ has functions that need the rest of the kernel; a call of one would crash.
	clang "${flags[@]}" -include linux/kconfig.h -include linux/compiler_types.h \
		-D__KERNEL__ -D__DISABLE_EXPORTS -DCC_USING_FENTRY -DKBUILD_MODNAME='"fuzz"' \
		-std=gnu11 -fms-extensions -funsigned-char -fno-strict-aliasing -w -O1 -g \
		-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-no-pie -Wl,--unresolved-symbols=ignore-all \
		-o "$TMP/target" "$ROOT/tests/fuzz/param.c" "$ours"/{param,spec}.c \
		"$src"/lib/{bitmap,bitmap-str,cmdline,ctype,find_bit,kstrtox,string_helpers,hexdump}.c
}

# Start from the parameters of the KUnit table.
mkdir "$TMP/corpus"
sed -n 's/^\t{ "\([^"]*\)",.*/ \1/p' "$ours/param_kunit.c" |
	awk -v dir="$TMP/corpus" '{ printf "%s", $0 >dir "/" NR; close(dir "/" NR) }'

check "the target builds" build_target
check "the parser survives" "$TMP/target" -seed="${FUZZ_SEED:-1}" -runs="${FUZZ_RUNS:-50000}" \
	-max_len=512 -timeout=60 -verbosity=0 -artifact_prefix="$TMP/" "$TMP/corpus"
