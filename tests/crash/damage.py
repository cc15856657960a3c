#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Damage a copy of a mem= region, in place.

usage: damage.py FILE KIND

The offsets are those of struct perf_image_root. Damage to a ring goes to the
data ring of CPU 1.
"""
import random
import struct
import sys

VERSION, ADDR, CPU_LIMIT, MANIFEST, CPUS, CPU_SIZE = 8, 16, 28, 72, 184, 144
RING = CPUS + CPU_SIZE
RING_USER_PAGE = RING + 24
DATA_HEAD = 1024
PAGE = 4096

path, kind = sys.argv[1:]
with open(path, 'rb') as file:
    region = bytearray(file.read())


def word(offset):
    return struct.unpack_from('Q', region, offset)[0]


def follow(offset):
    """The place in the region that the address at offset points to."""
    return word(offset) - word(ADDR)


def locate(extent, position):
    """The place of one byte of the struct perf_image_extent at extent."""
    position %= word(extent)
    if word(extent + 8):
        return follow(extent + 8) + position
    return follow(follow(extent + 16) + position // PAGE * 8) + position % PAGE


def record(age):
    """The place of a record in the ring; the newest has age 0."""
    position = word(head)
    for _ in range(age):
        position += word(locate(RING, position)) >> 48
    return locate(RING, position)


def flip(offset, bit):
    region[offset + bit // 8] ^= 1 << bit % 8


def zero_from(offset):
    region[offset:] = bytes(len(region) - offset)


head = follow(RING_USER_PAGE) + DATA_HEAD
active = MANIFEST + 8 + 24 * word(MANIFEST)
copies = MANIFEST + 8, MANIFEST + 8 + 24

if kind.startswith('random'):
    random.seed(kind)
    places = [*range(ADDR, RING + CPU_SIZE, 8), head, head + 8, *map(record, range(20))]
    for place in random.sample(places, 2):
        flip(place, random.randrange(64))
else:
    {
        'intact': lambda: None,
        'zeroed': lambda: zero_from(0),
        'version': lambda: flip(VERSION, 6),
        'address': lambda: flip(ADDR, 20),
        'cpus': lambda: flip(CPU_LIMIT, 30),
        'onecopy': lambda: flip(locate(active, 20), 0),
        'manifest': lambda: [flip(locate(copy, 20), 0) for copy in copies],
        'huge': lambda: [flip(copy, 50) for copy in copies],
        'pointer': lambda: flip(RING_USER_PAGE, 27),
        'head': lambda: flip(head, 2),
        'record': lambda: flip(record(20), 48),
        'truncated': lambda: zero_from(record(20)),
    }[kind]()

with open(path, 'wb') as file:
    file.write(region)
