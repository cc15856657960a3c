#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run every shell script through shellcheck.
. "$(dirname "$0")/lib.sh"

cd "$ROOT"
while read -r file; do
	if [[ $file == *.sh ]] || head -n 1 "$file" | grep -qaE '^#!.*[/ ](ba)?sh$'; then
		check "shellcheck: $file" shellcheck --format=gcc "$file"
	fi
done < <(repository_files)
