#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: manual.sh DIR
# Run the commands in DIR/session, going on where the last boot ended. Where the
# session shows output, the command's must hold the first word of its last line.
. "$ROOT/tests/lib.sh"
share=$1

# perf refuses files in the share, which belong to the host's user. A dump needs its room.
if [ -e /proc/vmcore ]; then cd "$share"; else cd "$TMP"; fi || exit

mount -t tmpfs tmpfs /boot
ln -s "$VM_KERNEL" "/boot/vmlinuz-$(uname -r)"
ln -s "$VM_INITRD" "/boot/initrd.img-$(uname -r)"

# prints WORD COMMAND
prints() {
	bash -o pipefail -c "$2" >"$TMP/output" 2>&1
	local status=$?
	cat "$TMP/output"
	((status == 0)) && [[ $(<"$TMP/output") = *"$1"* ]]
}

mapfile -t lines <"$share/session"
finished=$(cat "$share/done" 2>/dev/null || echo 0)
number=0
for i in "${!lines[@]}"; do
	[[ ${lines[i]} = '# '* ]] || continue
	((++number > finished)) || continue
	command=${lines[i]#'# '}
	echo $number >"$share/done"
	sync
	word=''
	for line in "${lines[@]:i + 1}"; do
		[[ $line != '# '* ]] || break
		read -r word _ <<<"$line"
	done
	check "$command" prints "$word" "$command"
done
