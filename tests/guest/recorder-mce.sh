#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
. "$ROOT/tests/recorder/guest.sh"

corrected=9c00000000000090 recoverable=bd000000000000c0

# errors: "CPU BANK STATUS ADDRESS" for each error in perf script's output.
errors() {
	sed -nE 's/.*CPU: ([0-9]+),.* MC([0-9]+): ([0-9a-f]+),.* ADDR: 0*([0-9a-f]+),.*/\1 \2 \3 \4/p'
}

recorded() { perf persistent script mce 2>/dev/null | errors; }
has_lines() { [ "$(errors <"$1" | wc -l)" -ge "$2" ]; }

if ((VM_BOOT == 0)); then
	check_eq "the built-in recorder runs, small and with no sideband" "running 32768 0" \
		"$(cd $recorders/mce && cat state data_size sideband_size | xargs)"
	check_eq "it starts empty" "" "$(recorded)"
	vm-monitor stop "mce 0 2 0x$corrected 0 0x2222000 0x8c" \
		"mce 1 3 0x$corrected 0 0x3333000 0x8c" system_reset cont
	exit 1
fi

check_eq "errors left in the banks by a warm reset" \
	"0 2 $corrected 2222000,1 3 $corrected 3333000" "$(recorded | sort | paste -sd,)"
init=$(dmesg | sed -nE 's/^\[ *([0-9.]+)\] Run .* as init process/\1/p')
check_eq "both were logged before user space started" 2 \
	"$(perf persistent script mce -- -F time 2>/dev/null |
		awk -v init="$init" '$1 + 0 < init + 0' | wc -l)"

perf persistent clear mce
perf persistent script mce --follow >"$TMP/followed" 2>"$TMP/follower" &
eventually grep -q ^Following "$TMP/follower"

echo 1 >/sys/devices/system/machinecheck/machinecheck0/check_interval
vm-monitor "mce 1 1 0x$corrected 0 0x1234000 0x8c" >/dev/null
eventually has_lines "$TMP/followed" 1
check_eq "a follower wakes for a single corrected error" "1 1 $corrected 1234000" \
	"$(errors <"$TMP/followed")"

# Reserved by the firmware, so that no process loses a page.
vm-monitor "mce -b 0 4 0x$recoverable 0x5 0xf0000 0x8c" >/dev/null
eventually has_lines "$TMP/followed" 3
# To broadcast it, QEMU puts an empty error into the other CPU's bank 1.
check_eq "script shows it and a recoverable one" \
	"0 4 $recoverable f0000,1 1 $corrected 1234000,1 1 a000000000000000 0" \
	"$(recorded | sort | paste -sd,)"

perf persistent remove mce
wait $!
check_eq "the follower ends with the recorder" 0 $?
