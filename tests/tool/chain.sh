# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# first_chain PERF FILE: the kernel functions in the call chain of the first sample.
first_chain() {
	"$1" script -i "$2" -F trace:ip,sym | awk 'NF { print $2 }' | sed -E '/^do_(syscall_64|el0_svc)/q'
}
