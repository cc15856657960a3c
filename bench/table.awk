# SPDX-License-Identifier: GPL-2.0
# awk -F '\t' -f table.awk RESULTS ROWS: print the rows as Markdown tables.
# A result is "CLOCK<tab>MEASUREMENT<tab>VALUE", in order of value. run.sh
# writes both files.

function number(n,    text) {
	if (n == "" || n == "failed") return n
	text = sprintf("%.0f", n)
	while (text ~ /[0-9][0-9][0-9][0-9]/) sub(/[0-9][0-9][0-9]($|,)/, ",&", text)
	return text
}

function ratio(clock, ours, peer) {
	ours = result[clock, ours]; peer = result[clock, peer]
	if (ours == "failed" || peer == "failed") return "failed"
	return ours != "" && peer + 0 > 0 ? sprintf("%.3f", ours / peer) : ""
}

function meets(ours, peer, target,    part) {
	if (target ~ /^=/) return ours + 0 <= substr(target, 2) + 0
	if (target ~ /^\+/) return ours - peer <= target + 0
	if (split(target, part, "/") == 2) target = part[1] / part[2]
	return ours + 0 <= peer * target
}

# Keep the least. A failure sorts as 0.
FILENAME == ARGV[1] {
	if (!(($1, $2) in result)) result[$1, $2] = $3
	next
}

{
	if ($1 != section) {
		section = $1
		printf "\n### %s\n\n", section
		print "| | ours | peer | ratio | target | | wall-clock ratio |"
		print "|---|--:|--:|--:|--:|---|--:|"
	}
	ours = result["icount", $3]; peer = result["icount", $4]
	verdict = ""
	if (ours !~ /[0-9]/ || ($4 != "" && peer !~ /[0-9]/)) {
		verdict = "**failed**"; failed++
	} else if ($5 != "" && meets(ours, peer, $5)) {
		verdict = "met"; met++
	} else if ($5 != "") {
		verdict = "**missed**"; missed++
	}
	target = $5
	sub(/^=/, "", target)
	printf "| %s | %s | %s | %s | %s | %s | %s |\n", $2, number(ours), number(peer),
		ratio("icount", $3, $4), target, verdict, ratio("wall", $3, $4)
}

END {
	printf "\n%d targets met, %d missed; %d rows could not be measured\n", met, missed, failed
	exit failed > 0
}
