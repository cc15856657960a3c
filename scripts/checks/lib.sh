# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What the checks share. They report in TAP, as the tests do.
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
. "$ROOT/tests/lib.sh"

BASE=$("$SCRIPTS/base")
TIP=$("$SCRIPTS/chain")

# silent COMMAND...: succeeds if COMMAND does, and prints nothing.
silent() {
	local output status=0
	output=$("$@" 2>&1) || status=$?
	[ -z "$output" ] || { echo "$output"; return 1; }
	return $status
}

# The files that differ between two commits, or with --diff-filter=A the new ones.
touched() { store diff-tree -r --name-only "$@"; }

commits() { store rev-list --reverse "$BASE..$TIP"; }
patch_name() { store log -1 --format=%B "$1" -- | sed -n 's/^Patch: //p'; }

# use_source COMMIT [NAME [PATH...]]: bring $SOURCE, which is src/NAME, to COMMIT. It is ours
# until the script ends.
SOURCE=''
use_source() {
	[ -n "$SOURCE" ] || lock "${2:-check}"
	SOURCE=$SRC/${2:-check}
	"$SCRIPTS/checkout" "$SOURCE" "$1" "${@:3}"
}

# use_config DIR [OPTION=VALUE...]: configure $OBJECTS, which is build/DIR, as the
# default kernel without debug information, as far as the given options allow.
use_config() {
	OBJECTS=$BUILD/$1
	shift
	printf 'CONFIG_%s\n' DEBUG_INFO_DWARF4=n DEBUG_INFO_NONE=y "$@" |
		sed 's/\(.*\)=n$/# \1 is not set/' >"$TMP/options"
	"$SCRIPTS/configure" "$SOURCE" "$OBJECTS" \
		"$ROOT/configs/x86_64.config" "$ROOT/configs/series.config" -- "$TMP/options"
}

# Of the files on standard input, the objects that $OBJECTS is configured to have.
configured() {
	local wanted
	wanted=$(sed -nE '/^(tools|samples|scripts)\//d; s/\.[cS]$/.o/p' | sort -u | tr '\n' ' ')
	kmake -s -j1 -f "$SCRIPTS/checks/objects.mk" srctree="$SOURCE" config="$OBJECTS/.config" \
		wanted="$wanted" | sort -u
}

# compile MAKE-ARGUMENT...: with -Werror, or a second run would miss the warnings.
compile() {
	kmake -s -k -C "$SOURCE" O="$OBJECTS" KCFLAGS=-Werror "$@" 2>&1 |
		sed "/^make.*: \(Target .* not remade\|\*\*\* \[.*Error\)/d; s|$SOURCE/||g"
}

# The global symbols that the given objects define, less static calls, and those
# that they need from elsewhere.
symbols() { (cd "$OBJECTS" && nm -j "$@") | sort -u; }
defined() { symbols -g --defined-only "$@" | grep -E '^\w+$' | grep -v '^__SC[KT]__'; }
needed() { symbols -u "$@" | comm -23 - <(symbols -g --defined-only "$@"); }

# none_of PATTERNS: prints the symbols on standard input that the file has, and fails if any.
none_of() { ! grep -xEf "$1"; }

# The files of the repository, committed or not, without the ignored ones.
repository_files() {
	local file
	git -C "$ROOT" ls-files -co --exclude-standard | sort -u | while read -r file; do
		[ ! -f "$ROOT/$file" ] || echo "$file"
	done
}

# Drop the lines that configs/$1.allow accepts.
not_allowed() { grep -vEf <(grep '^[^#]' "$ROOT/configs/$1.allow") || [ $? = 1 ]; }
