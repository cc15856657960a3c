#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # for inner shells
# perf persistent on generated images, regions and dumps, whole and damaged.
. "$(dirname "$0")/tool/lib.sh"

generate images || exit

# The numbers of the hits in out.data, as runs such as "0-9 15-149".
hits() {
	/usr/bin/perf script -i out.data -F trace:trace -F sw:tid 2>/dev/null |
		sed -nE 's/.*seq=([0-9]+).*/\1/p' |
		awk 'NR == 1 || $1 != last + 1 { printf "%s%s-", (NR > 1 ? last " " : ""), $1 }
			{ last = $1 } END { print last }'
}

# --- A whole image

check_eq 'save' 0 "$(save --image flight.img)"
check_eq 'the report' "Recorder: flight (frozen, overwrite)
Boot: 00010203-0405-0607-0809-0a0b0c0d0e0f (another boot), Linux 7.3.0-test on elsewhere
Ended: panic at 2027-01-01 00:00:10 UTC (10.000000 s after boot)
Samples: from 1.000011 to 5.000000 s after boot
Lost: 0 records
Wrapped: data on CPU 0
Pending: late:event
Failed: cycles: No such file or directory
Symbols: another kernel is running; perf needs (-k) the vmlinux with build id $(printf 'ab%.0s' {1..20})
Unresolved: 2 of 63 samples
Saved 63 samples to out.data" "$(cat report)"
check_eq 'hits with equal times stay in order' 44-99 "$(hits)"
check_eq 'only its owner can read the file' 600 "$(stat -c %a out.data)"
cp out.data flight.data

check_eq 'save --time keeps a span' '0 44-47' \
	"$(save --image flight.img --time 1,1.0000115) $(hits)"
perf persistent save -q --image flight.img -o out.data
check_eq 'the file that a save replaces is kept' '4 samples' \
	"$(/usr/bin/perf script -i out.data.old -F tid 2>/dev/null | wc -l) samples"

cp flight.img out.data.old
check '... but not in the place of the input' \
	sh -c 'perf persistent save --image out.data.old -o out.data && cmp flight.img out.data.old'

each_reader 'tracepoint fields, with the CPU and period restored' \
	'daemon 100 [000] 1.000011: 1 test:seq: seq=44 func=caller what=constant
daemon 100 [000] 1.000011: 1 test:seq: seq=45 func=caller what=constant
daemon 100 [000] 1.000011: 1 test:seq: seq=46 func=caller what=constant
daemon 100 [000] 1.000011: 1 test:seq: seq=47 func=caller what=constant' \
	script -i out.data --kallsyms kallsyms --time 1,1.0000115 \
	-F trace:comm,tid,cpu,time,period,event,trace
each_reader 'names, call chains, and symbols of a kernel that has moved' 'daemon
ffffffff9a000210 callee ([kernel.kallsyms])
ffffffff9a000110 caller ([kernel.kallsyms])' \
	script -i out.data --kallsyms kallsyms --max-stack 2 --time 5,5.000000000 -F sw:comm,ip,sym,dso
each_reader 'tasks, modules and BPF programs' 'worker 400020 (/opt/worker)
brief 500020 (/opt/brief)
daemon ffffffffc0100008 ([absent])
daemon ffffffffc0200008 (bpf_prog_0123456789abcdef_probe)' \
	script -i out.data --kallsyms kallsyms --time 5.000000001,5.000000004 -G -F sw:comm,ip,dso
for i in "${!readers[@]}"; do
	check_eq "the header is the recorded machine's (${reader_names[i]} perf)" 3 \
		"$("${readers[i]}" report -i out.data --header-only 2>&1 |
			grep -cE 'hostname : elsewhere|release : 7.3.0-test|wrapped: data on CPU 0')"
	check "report (${reader_names[i]} perf)" \
		sh -c '"$0" report -i out.data --kallsyms kallsyms --stdio | grep -q callee' "${readers[i]}"
	check_eq "a pipe (${reader_names[i]} perf)" 56 "$(perf persistent save -q --image flight.img -o - |
		"${readers[i]}" script -i - 2>/dev/null | grep -c 'daemon .* test:seq: .*what=constant')"
done
check "the running kernel's symbols are not used for another" \
	sh -c 'perf script -i out.data 2>&1 | grep "No kallsyms or vmlinux with build-id abab"'
check_eq 'script passes options on' '2027-01-01 00:00:05.000000' \
	"$(TZ=UTC perf persistent script -q --image flight.img -- -F sw:tod --time 5, 2>/dev/null | squeeze | uniq)"

# --- All sources give the same

for source in '--image flight.region' '--vmcore one.dump' '--vmcore two.dump flight' \
	'--image later.img' '--image /dev/stdin'; do
	# shellcheck disable=SC2086 # several words
	status=$(save $source < <(cat flight.img))
	check "$source gives the same file" sh -c "cat report; [ $status = 0 ] && cmp flight.data out.data"
done
check_eq 'what an unfinished write has spoiled is left out' '0 46-99' \
	"$(save --image unfinished.region) $(hits)"

for source in '--image full.img' '--image full.region' '--vmcore two.dump full'; do
	# shellcheck disable=SC2086 # several words
	check_eq "$source: hits" '0 0-9 15-149 1000-1009' "$(save $source) $(hits)"
	reported "$source: losses" 'Lost: 42 records'
done
for i in "${!readers[@]}"; do
	check_eq "LOST records (${reader_names[i]} perf)" '5 37' \
		"$("${readers[i]}" script -i out.data --show-lost-events 2>/dev/null |
			sed -n 's/.*\[000\].*PERF_RECORD_LOST lost //p' | xargs)"
	check_eq "their total (${reader_names[i]} perf)" '# Total Lost Samples: 42' \
		"$("${readers[i]}" report -i out.data --stdio 2>/dev/null | grep 'Total Lost')"
done
check_eq 'a recorder with no open event is saved' 0 "$(save --image unopened.img)"
each_reader '... and can be read' dummy evlist -i out.data

# --- An image that Linux 7.3 wrote. Never replace it: every later release must read it.

check_eq 'format version 1' 0 "$(save --image "$ROOT/tests/tool/version-1.img" v1)"
check_eq '... its report' 'Ended: panic at 2027-01-04 12:29:35 UTC (7.226368 s after boot)
Wrapped: data on CPU 0-1; sideband on CPU 0-1
AUX: 256 bytes
Unresolved: 0 of 23 samples' "$(grep -E '^(Ended|Wrapped|AUX|Unresolved):' report)"
each_reader '... its records' 'bash 89 [000] 7.006418: cpu=0 seq=87 context=0 len=4' \
	script -i out.data -G -F trace:comm,tid,cpu,time,trace --time 7,7.006419

# --- list

check_eq 'list' 'NAME STATE MODE CPUS SIZE FILL LOST NOTES
flight frozen overwrite 0-1 4K 100% 0 wrapped, panic
cpu-clock
late:event (pending)
cycles (failed: No such file or directory)
full frozen discard 0-1 16K 65% 42 panic' \
	"$(perf persistent list --vmcore two.dump | grep -av test:seq | squeeze | head -n 6)"
check_eq 'list --json' '["flight",0,true,"panic",false,4]
["full",42,false,"panic",false,2]' "$(perf persistent list --json --vmcore two.dump |
	jq -c '.[] | [.name, .lost, .wrapped, .end, .this_boot, (.rings | length)]')"
check "any filter is valid JSON" python3 -c 'import json, sys
assert json.loads(sys.stdin.buffer.read())[0]["events"][0]["filter"] == "what == \"a\\b\té\ufffd\""' \
	< <(perf persistent list --json --image flight.img)

# --- What cannot be used gets an error, and leaves an existing file alone

: >empty
head -c 65536 /dev/zero >zeros
mkdir kept
echo precious >kept/perf.data
while IFS='|' read -r words message; do
	# shellcheck disable=SC2086 # several words
	check_fails "save $words" "$message" perf persistent save -o kept/perf.data $words
done <<'END'
--image missing|cannot open missing: No such file
--image kept|cannot read kept: Is a directory
--image empty|too short for a recorder image
--image zeros|not a recorder image
--image version.img|unknown image version 2
--image version.region|unknown image version 2
--image swapped.img|other byte order
--image manifest.img|manifest is damaged beyond use
--image flight.img full|is an image of 'flight', not of 'full'
--image flight.img --previous|only one of
--image flight.img --follow|only a live recorder
--image flight.img --standalone|needs the recorded kernel to be running
--image kept/perf.data|both the input and the output
--vmcore flight.img|not a readable crash dump
--vmcore flat.dump|makedumpfile -R
--vmcore absent.dump box|1 of the recorders are not in absent.dump.*--previous
--vmcore none.dump|no PERF_PERSISTENT in VMCOREINFO
--vmcore two.dump|has 2 recorders; name one
--vmcore two.dump other|has no recorder 'other'
../name|bad recorder name
flight.img|is a file: give it with --image
--image flight.img --time soon|bad --time 'soon'
--image flight.img --time 5,1|bad --time '5,1'
one two|unexpected 'two'
END
check_fails 'a write that fails' 'cannot write kept/perf.data: File too large' \
	bash -c 'ulimit -f 4; exec perf persistent save --image full.img -o kept/perf.data'
check_eq 'no failure has touched the file, or left another' 'perf.data precious' \
	"$(ls -A kept) $(cat kept/perf.data)"
check_fails 'a full device' 'No space left' perf persistent save --image full.img -o /dev/full
ln -s kept/perf.data link
check 'saving through a link replaces its target' \
	sh -c 'perf persistent save --image flight.img -o link && [ -L link ] && cmp flight.data kept/perf.data'

# --- Damage is reported, and the intact part is saved

while IFS='|' read -r words wanted message; do
	# shellcheck disable=SC2086 # several words
	check_eq "$words: the intact part" "2 $wanted" \
		"$(ulimit -d 65536; save --image $words) $(hits)"
	reported "$words: the damage" "Damaged: .*$message.*"
done <<'END'
cut.img|0-9 15-19|cut short in a section \(ring\)
endless.img|0-9 15-149 1000-1009|no end mark
huge.img|0-9 15-149 1000-1009|cut short
flipped.img|1000-1009|wrong checksum in a section \(ring\); left out
flipped.img --force|0-9 15-19 21-21 21-149 1000-1009|wrong checksum .* used all the same
zeroed.img --force|0-9 15-19|a section header makes no sense
zeroed.region|0-9 15-19 1000-1009|CPU 0's data ring is cut at a bad record
stranger.region|0-9 15-19 21-149 1000-1009|1 bad records in CPU 0's data ring
overlong.region|0-9 15-19 21-149 1000-1009|1 bad records in CPU 0's data ring
head.region|1000-1009|CPU 0's data ring has an impossible head
END
check_eq 'list says so too' 'true 2' \
	"$(perf persistent list --json --image cut.img 2>/dev/null | jq -j '.[0].damaged'; echo " ${PIPESTATUS[0]}")"

gcc -nostdlib -static -o program "$ROOT/tests/tool/program.S" || exit
check_eq 'mutated images give success, an error or damage, in little memory' '0 1 2' \
	"$(generate mutate 700 2>&1)"

# --- Size

generate large 100
check_eq 'an image of 100 MB is saved in 32 MB' 0 "$(ulimit -d 32768; save --image large.img)"
reported '... with all its samples' 'Saved 1456300 samples to out.data'
check 'a terminal sees progress' \
	sh -c 'socat -u "EXEC:perf persistent save --image large.img -o out.data,pty,stderr" - |
		grep -a "Saving: [0-9]* MB"'
