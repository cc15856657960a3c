# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Shared by tree and export. A tree remembers the last time that it was made or
# exported, in $STATE:
#   saved  its commit
#   tree/  that commit in the repository's form
#   repo/  the repository's files as they were

TREE=$(realpath -m "${TREE:-$ROOT/linux}")
STATE=$TREE/.git/perf-persistent

in_tree() { git -C "$TREE" "$@"; }

require_committed() {
	local dirty
	if [ -d "$TREE/.git/rebase-merge" ] || [ -d "$TREE/.git/rebase-apply" ]; then
		die "$TREE is in the middle of a rebase or 'git am'"
	fi
	dirty=$(in_tree status --porcelain --untracked-files=normal)
	[ -z "$dirty" ] || die "$TREE has uncommitted work:"$'\n'"$dirty"
}

# Copy the series of the repository $1, with the files that it adds, to $2.
snapshot() {
	local name
	mkdir -p "$2"
	{
		echo patches/series
		for name in $(series_names "$1/patches/series"); do
			echo "patches/$name"
			[ ! -f "$1/patches/$name" ] || patch_adds "$1/patches/$name"
		done
	} | rsync -p --ignore-missing-args --files-from=- "$1" "$2"
}
