#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The Intel PT selftest. QEMU has no PT, so only its model variant runs here.
. "$(dirname "$0")/lib.sh"

kselftest recorder_pt
