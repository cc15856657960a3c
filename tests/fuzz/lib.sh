# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2034
# Build and run libFuzzer targets on the host, with ASan and UBSan. FUZZ_RUNS and
# FUZZ_SEED ask for a longer or another run; FUZZ_COVERAGE=1 shows the lines reached.
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

x86_only "fuzzing on the host" "it uses the x86 build" || exit 0

sources=$(setting SRC) builds=$(setting BUILD)
targets=$ROOT/tests/fuzz
corpus=$TMP/corpus
mkdir "$corpus"

# link_target ARGUMENT...: compile and link. Borrowed code has functions that need
# the rest of its program; a call of one would crash.
link_target() {
	clang -std=gnu11 -funsigned-char -fno-strict-aliasing -w -O1 -gline-tables-only \
		-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		${FUZZ_COVERAGE:+-fprofile-instr-generate -fcoverage-mapping} \
		-no-pie -Wl,--unresolved-symbols=ignore-all -o "$TMP/target" "$@"
}

# link_kernel_target ARGUMENT...: the same with the kernel's headers. A source
# written as linux/PATH is the kernel's own.
link_kernel_target() {
	local build=$builds/$FLAVOR src dir flags=(-nostdinc -I"$TMP" -I"$ROOT/include")
	src=$(realpath "$build/source") || return
	flags+=(-I"$ROOT/kernel/events/persistent" -I"$src/kernel/events/persistent")
	for dir in arch/x86/include include arch/x86/include/uapi include/uapi; do
		flags+=(-I"$src/$dir")
	done
	for dir in arch/x86/include/generated include arch/x86/include/generated/uapi \
		include/generated/uapi; do
		flags+=(-I"$build/$dir")
	done

	# The kernel's configuration, less what needs gcc or a running kernel.
	mkdir -p "$TMP/generated"
	grep -vE -e 'CONFIG_(CC_HAS_|CC_IS_GCC|USE_X86_SEG|KASAN|KCSAN|FORTIFY)' \
		-e 'CONFIG_(CPUMASK_OFFSTACK|DEBUG_PER_CPU|DEBUG_ATOMIC_SLEEP)' \
		"$build/include/generated/autoconf.h" >"$TMP/generated/autoconf.h" || return

	link_target "${flags[@]}" -include linux/kconfig.h -include linux/compiler_types.h \
		-include "$targets/init.h" -D__KERNEL__ -D__DISABLE_EXPORTS -DCC_USING_FENTRY \
		-DKBUILD_MODNAME='"fuzz"' -fms-extensions "${@/#linux\//$src/}"
}

# Make the mutator of images, $TMP/mutate.o, and whole images to start from, in $TMP/images.
prepare_images() {
	mkdir "$TMP/images"
	(cd "$TMP/images" && export PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$ROOT/tests/tool &&
		gcc -nostdlib -static -o program "$ROOT/tests/tool/program.S" &&
		python3 -m generate images && python3 -m generate pt program &&
		python3 "$targets/seeds.py") &&
		clang -O2 -Wall -Werror -idirafter "$ROOT/include/uapi" -c -o "$TMP/mutate.o" \
			"$targets/mutate.c"
}

# fuzz NAME RUNS [LIBFUZZER-OPTION...]: an input that fails is kept in out/fuzz.
fuzz() {
	local log=$TMP/fuzz.log
	mkdir -p "$ROOT/out/fuzz"
	export LLVM_PROFILE_FILE=$TMP/counts ASAN_OPTIONS=quarantine_size_mb=16:malloc_context_size=8
	if "$TMP/target" -seed="${FUZZ_SEED:-1}" \
		-runs="${FUZZ_RUNS:-$2}" -timeout=60 -reload=0 \
		-artifact_prefix="$ROOT/out/fuzz/$(basename "$0" .sh)-" "${@:3}" "$corpus" >"$log" 2>&1; then
		pass "$1"
		grep -aE '^INFO: Loaded 1 modules|DONE' "$log" | note
	else
		fail "$1"
		grep -avE '^#[0-9]+\s+(NEW|REDUCE)|NEW_FUNC' "$log" | tail -n 100 | note
	fi
	[ -z "${FUZZ_COVERAGE:-}" ] || show_coverage
}

# A table of our files, and in out/fuzz each of their lines with its count.
show_coverage() {
	local options=("$TMP/target" -instr-profile="$TMP/profile" "$ROOT"/{kernel,tools})
	llvm-profdata merge -o "$TMP/profile" "$TMP/counts" || return
	llvm-cov show "${options[@]}" >"$ROOT/out/fuzz/$(basename "$0" .sh).lines"
	llvm-cov report "${options[@]}" |
		awk '$1 ~ /\.c$/ { print $1 ":", $8 - $9, "of", $8, "lines" }' | note
}
