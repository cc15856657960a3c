#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The series' KUnit suites.
. "$(dirname "$0")/lib.sh"

guest kunit --append kunit.autorun=1 -- perf_persistent_param perf_kernel_buffer
