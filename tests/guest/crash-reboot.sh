#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: crash-reboot.sh DIR KIND...
# Boot N keeps the images of the boot before, then ends in the way of KIND N.
. "$ROOT/tests/crash/guest.sh"
kinds=("${@:2}")

if ((VM_BOOT == 0)); then
	check "a first boot has no previous image" test ! -e $recorders/flight/previous
else
	for name in flight log mce; do
		keep $name "$((VM_BOOT - 1))-${kinds[VM_BOOT - 1]}.$name"
	done
fi
grep -m 1 ' _stext$' /proc/kallsyms >>"$share/addresses"
((VM_BOOT == ${#kinds[@]})) || crash "${kinds[VM_BOOT]}" "$VM_BOOT-${kinds[VM_BOOT]}"

modprobe perf_test
echo 100 mixed >$module/fire
check "save --previous" perf persistent save flight --previous -o "$share/previous.data"
check "this boot records meanwhile" perf persistent save flight -o "$share/live.data"
check "archive" perf persistent archive -d "$share/archive"
check "archive frees the image" test ! -e $recorders/flight/previous
