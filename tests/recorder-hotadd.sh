#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Recorders and CPUs that are plugged in later.
. "$(dirname "$0")/lib.sh"

if [[ $FLAVOR != race || $ARCH != x86_64 ]]; then
	skip "CPUs that are plugged in" "needs: make test FLAVOR=race"
	exit
fi

# Linux takes new CPUs only from a hypervisor that it knows, and finds this one by DMI.
guest recorder-hotadd --cpus 1,maxcpus=3 --cpu max,-hypervisor --qemu -smbios --qemu type=1,serial=VMware
