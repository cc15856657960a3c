# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What every script shares: where things are, locks, and installing results.

set -euo pipefail
shopt -s inherit_errexit nullglob
export LC_ALL=C
PATH=$PATH:/usr/sbin:/sbin

die() { printf '%s: %s\n' "${0##*/}" "$*" >&2; exit 1; }
say() { printf '==> %s\n' "$*" >&2; }
digest() { sha1sum | cut -c1-16; }

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
SCRIPTS=$ROOT/scripts
CACHE=$(realpath -m "${CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/perf-persistent}")
STORE=$CACHE/store.git
FLAVOR=${FLAVOR:-default}
JOBS=${JOBS:-$(nproc)}

# Another base kernel gets its own sources and objects.
WORK=$CACHE
if [ -n "${LINUX:-}" ]; then
	[ -e "$LINUX" ] || die "LINUX=$LINUX does not exist"
	LINUX=$(realpath "$LINUX")
	WORK=$CACHE/linux-$(digest <<<"$LINUX")
fi
SRC=$WORK/src BUILD=$WORK/build INSTALLED=$WORK/out
HOST_INSTALLED=$INSTALLED

# An arm64 guest cannot run the host's programs. SYSROOT has its own, and the
# libraries that ours are built against.
case ${ARCH:-x86_64} in
x86_64 | x86 | amd64) ARCH=x86_64 CROSS_COMPILE='' ;;
arm64 | aarch64)
	ARCH=arm64 CROSS_ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-
	SYSROOT=$CACHE/root-arm64 BUILD=$BUILD/arm64 INSTALLED=$INSTALLED/arm64
	;;
*) die "no architecture '$ARCH': use x86_64 or arm64" ;;
esac

# Put the cross tools that know SYSROOT first in PATH, if there is need for them.
use_sysroot() {
	[ "$ARCH" = arm64 ] || return 0
	"$SCRIPTS/sysroot"
	PATH=$SYSROOT/cross:$PATH
}

# What perf is built without: nothing that the series touches.
PERF_OPTIONS=(NO_JEVENTS=1 NO_LIBPYTHON=1 NO_LIBLLVM=1 NO_RUST=1 NO_JVMTI=1 NO_SHELLCHECK=1
	NO_SLANG=1 NO_LIBNUMA=1 NO_CAPSTONE=1 NO_LIBPFM4=1 NO_BABELTRACE2=1 NO_SDT=1
	NO_LIBDEBUGINFOD=1 NO_DEMANGLE=1 NO_PERF_READ_VDSO32=1 NO_PERF_READ_VDSOX32=1)

check_flavor() {
	case $FLAVOR in
	default | debug | race | stock) ;;
	*) die "no flavor '$FLAVOR': use default, debug, race or stock" ;;
	esac
}
check_flavor

is_instrumented() { [[ $FLAVOR = debug || $FLAVOR = race ]]; }

# Run one of the kernel's makefiles. Our own make variables (OUT, TESTS, ...)
# mean other things there, so it starts from a clean environment.
kmake() {
	local cross=()
	[ "${CROSS_ARCH:-}" != arm64 ] || cross=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)
	env -i PATH="$PATH" HOME="$HOME" LC_ALL=C TMPDIR="${TMPDIR:-/tmp}" \
		KBUILD_BUILD_USER=builder KBUILD_BUILD_HOST=builder MAKEFILES="${KBUILD_PRELUDE:-}" \
		make --no-print-directory -j"$JOBS" "${cross[@]}" "$@"
}

debian_mirror() {
	# shellcheck disable=SC2016 # apt expands it
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p | grep . ||
		die "apt knows no Debian mirror; run 'apt-get update'"
}

# private_apt SOURCE-TYPE SUITE: set the array $apt to options that give apt that one
# source on the system's Debian mirror, and a state of its own in $tmp.
private_apt() {
	local mirror
	mirror=$(debian_mirror)
	mkdir -p "$tmp/lists/partial" "$tmp/cache" "$tmp/none"
	echo "$1 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" \
		>"$tmp/sources.list"
	apt=(-o "Dir::Etc::sourcelist=$tmp/sources.list" -o "Dir::Etc::sourceparts=$tmp/none"
		-o "Dir::State::Lists=$tmp/lists" -o "Dir::Cache=$tmp/cache"
		-o "APT::Sandbox::User=$(id -un)")
}

# The packages in the groups $1 of configs/packages.
package_group() {
	awk -v groups=" $1 " 'index(groups, " " $1 " ") { for (i = 2; i <= NF; i++) print $i }' \
		"$ROOT/configs/packages"
}

# Git on the object store, unaffected by the user's settings.
store() {
	GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 git --git-dir="$STORE" "$@"
}

# Hold the lock $1 until the script ends.
lock() {
	local fd
	mkdir -p "$CACHE/locks"
	exec {fd}>"$CACHE/locks/$1"
	flock -n "$fd" || { say "waiting for the $1 lock"; flock "$fd"; }
}

# Set $tmp to a directory that goes when the script ends.
make_tmp() {
	tmp=$(mktemp -d)
	trap 'rm -rf "$tmp"' EXIT
}

# The patch names in the series file $1.
series_names() { awk '{ sub(/#.*/, "") } NF { print $1 }' "$1"; }

# The files that the patch file $1 adds.
patch_adds() { sed -n '/^---$/,/^diff --git /s/^Adds: *//p' "$1"; }

# The files that the whole series adds.
series_adds() {
	local name
	for name in $(series_names "$ROOT/patches/series"); do
		patch_adds "$ROOT/patches/$name"
	done
}

# Was the installed result $1 made from the inputs with digest $2?
is_current() { [ "$(cat "$INSTALLED/$1/.inputs" 2>/dev/null)" = "$2" ]; }

# A new directory to fill and then publish as $1.
stage() {
	local dir
	mkdir -p "$INSTALLED"
	dir=$(mktemp -d "$INSTALLED/$1.XXXXXX")
	chmod 755 "$dir"
	echo "$dir"
}

# Make the directory $2, built from inputs $3, the installed result $1. Running
# guests hold a shared lock on the version that they started with.
publish() {
	local old
	echo "$3" >"$2/.inputs"
	ln -sfn "${2##*/}" "$INSTALLED/.$1.new"
	mv -T "$INSTALLED/.$1.new" "$INSTALLED/$1"
	for old in "$INSTALLED/$1".??????; do
		[ "$old" = "$2" ] || flock -n "$old" rm -rf "$old" || true
	done
}
