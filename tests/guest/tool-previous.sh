#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # for inner shells
# The previous boot's image: symbols after KASLR, archive and forget.
# The recorders are "box" and "spare".
. "$ROOT/tests/recorder/guest.sh"
. "$ROOT/tests/tool/chain.sh"

share=$1
modprobe perf_test
cd "$TMP" || exit

if [ "$VM_BOOT" = 0 ]; then
	produce 1 fire 10
	save box
	first_chain perf box.data >"$share/chain"
	cat /proc/sys/kernel/random/boot_id >"$share/boot_id"
	vm-monitor "dump-guest-memory \"$share/dump\""
	sync
	echo c >/proc/sysrq-trigger
fi

check_fails "a crash's image is not removed with its recorder" "previous boot \(panic\).*'forget'" \
	perf persistent remove spare
check 'forget frees an image' sh -c '[ -e "$0" ] && perf persistent forget spare && [ ! -e "$0" ]' \
	"$recorders/spare/previous"
check '... and then the recorder can go' perf persistent remove spare

boot_id=$(cat "$share/boot_id")
check 'list shows that an image waits' grep '^box .* previous$' <(perf persistent list)
check_eq 'list --previous' "[[\"box\",\"$boot_id\",false,\"panic\"]]" \
	"$(perf persistent list --previous --json | jq -c 'map([.name, .boot_id, .this_boot, .end])')"
check_eq 'save --previous' 1:0-9 "$(saved_runs box --previous)"
check 'it says which boot' grep "^Boot: $boot_id (another boot)" box.report
check '... and when it ended' grep -E '^Ended: panic at 20[0-9-]+ [0-9:]+ UTC' box.report
check 'the chain has kernel functions and no unknown ones' \
	sh -c 'grep vfs_write "$0" && ! grep unknown "$0"' "$share/chain"
for reader in perf "$STOCK_PERF" /usr/bin/perf; do
	check_eq "${reader/#"$STOCK_PERF"/unpatched perf} resolves the kernel and the module as before" \
		"$(cat "$share/chain")" "$(first_chain "$reader" box.data)"
done

mkdir small
mount -t tmpfs -o size=4K none small
check_fails 'archive to a full disk' 'No space left' perf persistent archive -d small
check '... frees nothing, and leaves nothing' test -e "$recorders/box/previous" -a -z "$(ls -A small)"
umount small

# The unit's own command line, with a /var/lib that can be written
unit=$ROOT/tools/perf/util/persistent/perf-persistent.service
condition=$(sed -n 's/^ConditionPathExistsGlob=//p' "$unit")
check "the unit's condition holds" compgen -G "$condition"
mount -t tmpfs none /var/lib
cat "$recorders/box/previous" >previous.img
image=$(setpriv --bounding-set -all,+perfmon,+sys_admin sh -c "$(sed -n 's/^ExecStart=//p' "$unit")")
check "the unit's command names the image after its boot" \
	grep -E "^/var/lib/perf-persistent/box-20[0-9]{6}T[0-9]{6}Z-${boot_id:0:8}\.img$" <<<"$image"
check '... copies it' cmp previous.img "$image"
check '... and frees it' test ! -e "$recorders/box/previous"
check_eq 'the archived image is read' 1:0-9 "$(saved_runs box --image "$image")"
check_eq 'with nothing left, archive does nothing' 0 "$(perf persistent archive 2>&1; echo $?)"
