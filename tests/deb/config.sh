#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What `make deb` makes of Debian's kernel config, and of bad ones.
. "$(dirname "$0")/../lib.sh"

source=$(setting SRC)/deb
debian=/usr/src/linux-config-6.1/config.amd64_none_amd64.xz

# configure LINE...: from Debian's config and those lines.
configure() {
	{ xzcat "$debian"; printf '%s\n' "$@"; } >"$TMP/input"
	"$ROOT/scripts/deb-config" "$source" "$TMP/objects" "$TMP/input"
}
has() { check "$1" grep -x "$2" "$TMP/objects/.config"; }

touch "$TMP/own.pem"
check "Debian's config is accepted" configure \
	'CONFIG_MODULE_SIG_KEY="debian/build/signing_key.pem"' \
	'CONFIG_SYSTEM_TRUSTED_KEYS="debian/certs/debian-uefi-certs.pem"' \
	CONFIG_SYSTEM_REVOCATION_LIST=y "CONFIG_SYSTEM_REVOCATION_KEYS=\"$TMP/own.pem\""
has 'recorders are on' CONFIG_PERF_PERSISTENT=y
has 'the machine check recorder is on' CONFIG_PERF_PERSISTENT_MCE=y
has "Debian's choices stay" CONFIG_EXT4_FS=m
has 'newer options have their defaults' CONFIG_MITIGATION_RETPOLINE=y
has 'modules are signed' CONFIG_MODULE_SIG_ALL=y
has 'the build makes its own key' 'CONFIG_MODULE_SIG_KEY="certs/signing_key.pem"'
has "Debian's certificates are left out" 'CONFIG_SYSTEM_TRUSTED_KEYS=""'
has "the user's certificates stay" "CONFIG_SYSTEM_REVOCATION_KEYS=\"$TMP/own.pem\""

check_fails "a missing key of the user's is an error" 'cannot read /no/key.pem' \
	configure 'CONFIG_MODULE_SIG_KEY="/no/key.pem"'
check_fails 'a file that is no config' 'not the config of an x86-64 kernel' \
	"$ROOT/scripts/deb-config" "$source" "$TMP/objects" "$ROOT/README.md"
check_fails 'a missing config' 'there is no /no/config' make -C "$ROOT" deb CONFIG=/no/config
