#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Install the packages of out/test-deb in a fresh Debian guest, and follow the manual there.
. "$(dirname "$0")/../lib.sh"
set -e -o pipefail

packages=$ROOT/out/test-deb
read -ra depends < <(dpkg-deb -f "$packages"/linux-perf_*.deb Depends | sed 's/([^)]*)//g; s/,//g')
image=$("$ROOT/tests/deb/image" "${depends[@]}")

cd "$TMP"
cp --sparse=always "$image/disk" disk
tar -cf files -C "$ROOT" tests/lib.sh tests/deb/guest -C "$packages" .
truncate -s 1G swap

# machine NAME [QEMU-OPTION...]: run until the guest powers off, and pass on its TAP.
machine() {
	local status=0
	timeout $((1800 * ${VM_TIMEOUT_SCALE:-1})) qemu-system-x86_64 -nodefaults -display none \
		-accel tcg,thread=single -smp 2 -m 1024 -device VGA \
		-drive file=disk,format=raw,if=virtio -drive file=files,format=raw,if=virtio,readonly=on \
		-drive file=swap,format=raw,if=virtio \
		-serial file:console -serial stdio "${@:2}" </dev/null |
		sed -u 's/\r//' | tee tap || status=$?
	check_eq "$1: the guest powers off when it is done" '0 # done' "$status $(tail -n 1 tap)"
	check_eq "$1: no kernel warning" '' "$(grep -aE 'WARNING:|BUG:|Oops' console)"
	[ "$(tail -n 1 tap)" = '# done' ] || { tail -n 60 console | note; exit 1; }
}

machine install -no-reboot -kernel "$image/kernel" -initrd "$image/initrd" \
	-append 'root=/dev/vda1 console=ttyS0 panic=-1'
machine manual
check 'the hibernated guest was resumed from its disk' grep -a 'PM: Image loading done' console
