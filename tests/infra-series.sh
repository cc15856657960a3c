#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# make tree, export and series on a copy of the real series.
. "$(dirname "$0")/lib.sh"

repo=$TMP/repo
mkdir "$repo"
git -C "$ROOT" ls-files -co --exclude-standard |
	rsync -p --ignore-missing-args --files-from=- "$ROOT" "$repo"
cp -a "$repo" "$TMP/before"
cd "$repo" || exit

check 'make tree' make tree TREE="$TMP/tree" PATHS=kernel/events
check 'make export' make export TREE="$TMP/tree"
check 'the two change nothing' diff -r "$TMP/before" "$repo"
tree() { git -C "$TMP/tree" -c user.name=Test -c user.email=test@localhost "$@"; }
count=$(grep -c '^[^#]' patches/series)
check_eq 'a commit per patch' "$count" "$(tree rev-list --count upstream..series)"

check 'make series' make series OUT="$TMP/mails"
tree checkout -q upstream
check 'git am applies the mails to the pristine kernel' tree am --empty=drop "$TMP"/mails/*.patch
check_eq 'which gives the tree that is built' "$(tree rev-parse 'series^{tree}')" "$(tree rev-parse 'HEAD^{tree}')"
check_eq 'with the same messages' \
	"$(tree log --format=%B upstream..series | grep -v -e '^Patch: ' -e '^$')" \
	"$(tree log --format=%B upstream..HEAD | grep .)"
