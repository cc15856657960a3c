#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The built-in mce recorder, with machine checks that QEMU injects.
. "$(dirname "$0")/lib.sh"

x86_only "machine checks" "x86 only" || exit 0
guest recorder-mce --cpu Skylake-Server --reboots 1 --timeout 300
