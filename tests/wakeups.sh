#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Sideband wakeups, and the accounting of mappings.
. "$(dirname "$0")/lib.sh"

guest wakeups
