#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The selftests of what recorders record, and of their readers.
. "$(dirname "$0")/lib.sh"

for name in ring paths readers hotplug; do
	kselftest recorder_$name --timeout 300
done
