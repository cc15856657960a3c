# SPDX-License-Identifier: GPL-2.0
# Print the repository's series file, comments and all, with the removals, moves
# and additions that lead from a tree's old list to its new one.

side == "old" { old[++olds] = $1; in_old[$1] }
side == "new" { new[++news] = $1; in_new[$1] }
side == "repo" {
	line[++lines] = $0
	sub(/#.*/, "")
	name[lines] = $1
	in_repo[$1]
}

function shared(patch) { return patch in in_old && patch in in_new && patch in in_repo }

function order(list, count,	i, text) {
	for (i = 1; i <= count; i++)
		if (shared(list[i]))
			text = text " " list[i]
	return text
}

END {
	was = order(old, olds); wanted = order(new, news); is = order(name, lines)
	if (wanted != was && wanted != is) {
		if (is != was)
			exit 1
		split(wanted, moved)
		for (i = 1; i <= lines; i++)
			if (shared(name[i]))
				text[name[i]] = line[i]
		for (i = 1; i <= lines; i++)
			if (shared(name[i])) {
				name[i] = moved[++next_moved]
				line[i] = text[name[i]]
			}
	}

	# A new patch follows the one that it follows in the tree.
	for (i = 1; i <= news; i++)
		if (new[i] in in_repo)
			anchor = new[i]
		else if (!(new[i] in in_old))
			after[anchor] = after[anchor] new[i] "\n"

	for (i = 1; i <= lines; i++) {
		if (name[i] != "" && !started++)
			printf "%s", after[""]
		if (name[i] in in_new || !(name[i] in in_old))
			print line[i]
		if (name[i] != "")
			printf "%s", after[name[i]]
	}
	if (!started)
		printf "%s", after[""]
}
