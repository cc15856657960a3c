#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Check what the perf_test module wrote into a saved perf.data.

usage: numbered.py PERF.DATA [KINDS]

Prints "cpu N seq FIRST END" and "cpu N aux FIRST END", where END is one more
than the last hit's number or AUX byte's offset. Fails at a gap or a torn
record. Every sample must be a "mixed" hit with no call chain. KINDS may be
"seq", to leave AUX out.
"""
import collections
import struct
import sys

RECORD_SAMPLE, RECORD_AUXTRACE = 9, 71


def read_hit(body):
    """The CPU and number of a sample, if every byte of it is right."""
    ring_cpu, = struct.unpack_from('I', body, 32)
    raw = body[52:]
    seq, cpu, _, start, size = struct.unpack_from('QIIHH', raw, 8)
    payload = bytes((seq + i) % 256 for i in range(seq * 37 % 251))
    if cpu != ring_cpu or raw[start:start + size] != payload:
        sys.exit(f'torn record on CPU {ring_cpu}: {raw.hex()}')
    return cpu, seq


def read_runs(data):
    """The numbers in the file, by CPU and kind."""
    runs = collections.defaultdict(list)
    pos, size = struct.unpack_from('QQ', data, 40)
    end = pos + size
    while pos < end:
        kind, _, size = struct.unpack_from('IHH', data, pos)
        if size < 8:
            sys.exit(f'a record of {size} bytes at {pos}')
        body = data[pos + 8:pos + size]
        pos += size
        if kind == RECORD_SAMPLE:
            cpu, seq = read_hit(body)
            runs[cpu, 'seq'].append(seq)
        elif kind == RECORD_AUXTRACE:
            size, cpu = struct.unpack_from('Q24xI', body)
            for word, in struct.iter_unpack('Q', data[pos:pos + size]):
                runs[cpu, 'aux'].append(word ^ cpu << 56)
            pos += size
    return runs


def main():
    kinds = sys.argv[2] if len(sys.argv) > 2 else 'seq|aux'
    with open(sys.argv[1], 'rb') as file:
        runs = read_runs(file.read())
    for (cpu, kind), run in sorted(runs.items()):
        if kind not in kinds:
            continue
        step = 8 if kind == 'aux' else 1
        for before, after in zip(run, run[1:]):
            if after != before + step:
                sys.exit(f'CPU {cpu}: {kind} {after} follows {before}')
        print('cpu', cpu, kind, run[0], run[-1] + step)


main()
