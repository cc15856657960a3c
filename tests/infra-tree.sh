#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Editing a series as docs/development.md describes, on a kernel of three files.
. "$(dirname "$0")/lib.sh"

export CACHE=$TMP/cache LINUX=$TMP/linux TREE=$TMP/tree
export GIT_{AUTHOR,COMMITTER}_NAME=Test GIT_{AUTHOR,COMMITTER}_EMAIL=test@localhost
mkdir -p "$LINUX/kernel/events" "$TMP/repo"/{patches,kernel/events}
printf 'VERSION = 7\nPATCHLEVEL = 3\nSUBLEVEL = 0\n' >"$LINUX/Makefile"
seq 100 | tee "$LINUX/kernel/fork.c" >"$LINUX/kernel/events/core.c"

cd "$TMP/repo" || exit
cp -a "$ROOT/scripts" .
printf '%s\n' '# First' 'one.patch # a remark' '' '# Second' two.patch '# Last' >patches/series
cat >patches/one.patch <<'END'
Subject: perf: One

Why.
---

diff --git a/kernel/events/core.c b/kernel/events/core.c
--- a/kernel/events/core.c
+++ b/kernel/events/core.c
@@ -50,2 +50,3 @@
 50
+one
 51
END
printf 'Subject: perf: Two\n\nWhy.\n---\nAdds: kernel/events/two.c\n' >patches/two.patch
echo two >kernel/events/two.c

tree() { git -C "$TREE" "$@"; }
amend() { echo "$2" >>"$TREE/$1" && tree commit -qa --amend --no-edit; }
export_tree() { scripts/export | paste -sd ' '; }

check 'tree' scripts/tree
check_eq 'export has nothing to write' '' "$(scripts/export 2>&1)"

echo unsaved >>"$TREE/kernel/fork.c"
check_fails 'tree refuses uncommitted work' 'uncommitted work' scripts/tree
check_fails 'so does export' 'uncommitted work' scripts/export
tree commit -qam 'fork: Add a line'
check_fails 'tree refuses commits that were not exported' 'not exported' scripts/tree
check_eq 'the work is still there' unsaved "$(tail -n 1 "$TREE/kernel/fork.c")"
check_eq 'a new commit becomes a patch' 'patches/fork-add-a-line.patch patches/series' "$(export_tree)"
check_eq 'the series keeps its comments' \
	'# First|one.patch # a remark||# Second|two.patch|fork-add-a-line.patch|# Last' \
	"$(paste -sd '|' patches/series)"
tree reset -q --hard HEAD^
check_eq 'a dropped commit is removed' 'patches/fork-add-a-line.patch patches/series' "$(export_tree)"

sed -i 's/Why/Because/' patches/one.patch
amend kernel/events/two.c 'from the tree'
check_eq 'an added file goes back to its path' kernel/events/two.c "$(export_tree)"
check 'an edit elsewhere in the repository stays' grep -q Because patches/one.patch

echo 'from the repository' >>kernel/events/two.c
amend kernel/events/two.c 'from the tree again'
check_fails 'export refuses a file changed on both sides' 'both .*two\.c' scripts/export
check_eq 'and leaves it alone' 'from the repository' "$(tail -n 1 kernel/events/two.c)"
check_fails 'tree refuses a foreign directory' 'not made by' env TREE="$LINUX" scripts/tree

printf 'Subject: perf: A & B\n\nThe \\cover.\n' >patches/cover-letter
check 'series' scripts/series
check_eq 'the cover letter' 'Subject: [PATCH 0/2] perf: A & B|The \cover.' \
	"$(grep -e ^Subject -e cover -e HERE out/series/0000-* | paste -sd '|')"
check 'series replaces its own mails' scripts/series
echo 'Cc: somebody' >>out/series/0000-cover-letter.patch
check_fails 'but not edited ones' edited scripts/series

TREE=$TMP/rebase
cp -r "$LINUX" "$TMP/next"
sed -i 's/^48$/48, changed/; 1i new' "$TMP/next/kernel/events/core.c"
sed -i 's/^49$/49, changed/' "$TMP/next/kernel/events/core.c"
rebase() {
	local next
	scripts/tree && next=$(LINUX=$TMP/next scripts/base) &&
		tree rebase --onto "$next" upstream && tree tag -f upstream "$next" &&
		REFRESH=1 scripts/export
}
check 'a rebase to the next kernel' rebase
check 'refreshes the hunks' grep -qx ' 49, changed' patches/one.patch
check 'which apply to that kernel' env LINUX="$TMP/next" scripts/chain

sed -i 's/^ 50$/ fifty/' patches/one.patch
cp patches/two.patch "$TMP/two.patch"
printf 'Subject: perf: Two\n\nAdds: kernel/events/two.c\n' >patches/two.patch
check_fails 'a patch that changes nothing is refused' 'two.patch changes nothing' scripts/chain
{ cat "$TMP/two.patch" && diff -u "$LINUX"/{Makefile,kernel/fork.c}; } >patches/two.patch
check_fails "so is a hunk without its 'diff --git'" "two.patch has a hunk with no" scripts/chain
cp "$TMP/two.patch" patches
check_fails 'a patch that does not apply is named' 'one.patch does not apply' scripts/chain
