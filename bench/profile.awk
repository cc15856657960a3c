# SPDX-License-Identifier: GPL-2.0
# awk -v kernel=NAME -f profile.awk System.map RESULTS COUNTS
# For each measurement: the instructions per hit that each function adds, as the
# shortest round less the shortest baseline round.

function symbol(address,    low, high, middle) {
	if (address < "ffff800000000000")
		return "[user]"
	if (address < start[1] || address >= start[symbols])
		return "[BPF, trampolines]"
	low = 1; high = symbols
	while (high - low > 1) {
		middle = int((low + high) / 2)
		if (start[middle] <= address) low = middle; else high = middle
	}
	return name[low]
}

function keep_if_shortest(best, kind,    f) {
	if (!(kind in shortest) || total < shortest[kind]) {
		shortest[kind] = total
		split("", best)
		for (f in counts) best[f] = counts[f]
	}
	split("", counts)
	total = 0
}

function report(    f, each, sort) {
	if ("round" in shortest && hits[current]) {
		printf "\n%s %s: %s\n", kernel, key[current], value[current]
		fflush()
		sort = "sort -rn"
		for (f in baseline) round[f] -= baseline[f]
		for (f in round) {
			each = round[f] / hits[current]
			if (each >= 0.5 || each <= -0.5) printf "%9.1f  %s\n", each, f | sort
		}
		close(sort)
	}
	split("", shortest); split("", round); split("", baseline)
}

FNR == 1 { file++ }
file == 1 { if ($2 ~ /^[tTwW]$/) { start[++symbols] = $1 ""; name[symbols] = $3 }; next }
file == 2 { key[FNR] = $1; value[FNR] = $2; hits[FNR] = $3; next }
$1 == "measurement" { report(); current++; next }
$1 == "round" { keep_if_shortest(round, $1); next }
$1 == "baseline" { keep_if_shortest(baseline, $1); next }
{
	if (!($1 in known)) known[$1] = symbol($1 "")
	counts[known[$1]] += $2
	total += $2
}
END { report() }
