# SPDX-License-Identifier: GPL-2.0
"""Records, images, mem= regions and ELF dumps, as <linux/perf_persistent.h> defines them."""
import struct
import zlib
from struct import pack

PAGE = 4096
(RECORDER, KERNEL, MODULE, EVENT, STRINGS, AUX_PMU, CPU_ID, STATUS, TASKS, RING,
 END) = range(1, 12)
DATA, SIDEBAND, AUX = range(3)
BACKWARD, WRAPPED = 1, 2
IP, TID, TIME, CALLCHAIN, PERIOD, RAW, IDENTIFIER = 1, 2, 4, 0x20, 0x100, 0x400, 0x10000
MISC_KERNEL, MISC_USER, MISC_EXEC, MISC_SWITCH_OUT = 1, 2, 0x2000, 0x2000
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512


def padded(data, size=8):
    return data + bytes(-len(data) % size)


def text(string):
    return padded(string.encode() + b'\0')


def record(kind, body, misc=0):
    return pack('IHH', kind, misc, 8 + len(body)) + body


def stamped(bare, event, pid, time):
    """A record other than a sample, with its sample id."""
    kind, misc, _ = struct.unpack_from('IHH', bare)
    return record(kind, bare[8:] + pack('IIQQ', pid, pid, time, event), misc)


def comm(pid, name, misc=0):
    return record(3, pack('II', pid, pid) + text(name), misc)


def mmap2(pid, start, size, path, offset=0):
    return record(10, pack('IIQQQ24xII', pid, pid, start, size, offset, 5, 2) + text(path),
                  MISC_USER)


def fork(pid, parent, time):
    return record(7, pack('IIIIQ', pid, parent, pid, parent, time))


def ksymbol(start, size, name):
    return record(17, pack('QIHH', start, size, 1, 0) + text(name))


def section(kind, payload):
    crc = zlib.crc32(pack('IIQ', kind, 0, len(payload)) + payload)
    return padded(pack('IIQ', kind, crc, len(payload)) + payload)


def event(ident, name, kind, config, sample_type, period=1, bits=0, flags=0, state=0, error=0,
          filter_text=b'', format_text=''):
    sample_id_all = 1 << 18
    attr = pack('IIQQQQQ', kind, 176, config, period, sample_type | IDENTIFIER | TID | TIME, 0,
                bits | sample_id_all).ljust(176, b'\0')
    return section(EVENT, pack('QIIII', ident, state, flags, error, len(attr)) + attr +
                   b'\0'.join([name.encode(), filter_text, format_text.encode(), b'']))


class Ring:
    """The items are records, the oldest first, or an AUX trace's bytes."""

    def __init__(self, cpu, kind, items, lost=0):
        self.cpu, self.kind, self.items, self.lost = cpu, kind, items, lost
        self.total = sum(map(len, items))

    def is_backward(self, recorder):
        return not recorder.discard and self.kind != AUX

    def section(self, recorder):
        size = recorder.sizes[self.kind]
        flags = WRAPPED if self.total > size else 0
        if self.is_backward(recorder):
            flags |= BACKWARD
            data = b''
            for item in reversed(self.items):
                if len(data) + len(item) > size:
                    break
                data += item
        else:
            data = b''.join(self.items)[-size:]
        head = -self.total % 2**64 if flags & BACKWARD else self.total
        return section(RING, pack('IHHQQQQ', self.cpu, self.kind, flags, head, len(data),
                                  self.lost, 0) + data)

    def memory(self, recorder, unfinished):
        """The ring's bytes, its head, and its head with a write in progress."""
        size = recorder.sizes[self.kind]
        if not self.is_backward(recorder):
            data = b''.join(self.items)
            buffer = bytearray(size)
            for position, byte in enumerate(data):
                buffer[position % size] = byte
            # Like Intel PT, an overwritten trace keeps its head modulo the size.
            head = len(data) if recorder.discard else len(data) % size
            return buffer, head, head
        data = b'\xee' * unfinished + b''.join(reversed(self.items))
        buffer = bytearray(size)
        for position, byte in enumerate(data[:size]):
            buffer[(position - len(data)) % size] = byte
        return buffer, -self.total % 2**64, -len(data) % 2**64


class Recorder:
    TEXT = 0xffffffff9a000000

    def __init__(self, name, discard=False, sizes=(PAGE, PAGE, 0)):
        self.name, self.discard, self.sizes = name, discard, sizes
        self.sections, self.tasks, self.rings = [], [], []
        self.tasks_time = 9 * 10**9
        # Frozen by a panic 10 s after a boot at 2027-01-01 00:00:00 UTC
        self.status = pack('IIQQQ', 2, 3, 10 * 10**9, 10**9, 1798761601 * 10**9)

    def manifest(self, extra=b''):
        return (section(RECORDER, pack('32sQ3QII', self.name.encode(), 7, *self.sizes,
                                       self.discard, 2) + extra) +
                section(KERNEL, pack('4Q16s20sIII72s72s72s72s', self.TEXT, self.TEXT,
                                     self.TEXT + 0x100000, self.TEXT + 0x200000, bytes(range(16)),
                                     b'\xab' * 20, PAGE, 8, 0, b'7.3.0-test', b'#1', b'x86_64',
                                     b'elsewhere') + extra) +
                b''.join(self.sections))

    def task_section(self):
        return section(TASKS, pack('QQ', self.tasks_time, 0) + b''.join(self.tasks))

    def image(self, extra=b''):
        """With extra, as a later release might write it: longer payloads, and unknown sections."""
        unknown = section(99, extra) if extra else b''
        return (b'PERFIMG1' + pack('II', 1, 0) + self.manifest(extra) + unknown +
                section(STATUS, self.status + extra) + self.task_section() +
                unknown.join(ring.section(self) for ring in self.rings) + section(END, b''))

    def place(self, memory, scattered=False, unfinished=0):
        """Put the recorder in memory, and return its root's address."""
        def extent(data):
            if not scattered:
                return pack('3Q', len(data), memory.add(data), 0)
            pages = [memory.add(data[i:i + PAGE]) for i in range(0, len(data), PAGE)[::-1]]
            return pack('3Q', len(data), 0, memory.add(pack(f'{len(pages)}Q', *pages[::-1])))

        def blob(data):
            return pack('Q24x', 1) + extent(data)

        root = memory.add(b'\0')
        refs = {}
        for ring in self.rings:
            buffer, head, reserved = ring.memory(self, unfinished)
            heads = (0, head) if ring.kind == AUX else (head, 0)
            page = memory.add(bytes(1024) + pack('8Q', heads[0], 0, PAGE, self.sizes[DATA],
                                                 heads[1], 0, 0, 0))
            words = memory.add(pack('QQ', unfinished if ring.kind == AUX else reserved, ring.lost))
            refs[ring.cpu, ring.kind] = extent(buffer) + pack('3Q', page, words, words + 8)
        memory.put(root, b'PERFROT1' + pack('IIQ4I', 1, 0, root, self.discard, 2, PAGE, 8) +
                   self.status + blob(self.manifest()) + blob(self.task_section()) +
                   b''.join(refs.get((cpu, kind), bytes(48)) for cpu in (0, 1) for kind in range(3)))
        return root


class Memory:
    BASE = 0x6000000

    def __init__(self):
        self.data = bytearray()

    def add(self, data):
        address = self.BASE + len(self.data)
        self.data += padded(bytes(data), PAGE)
        return address

    def put(self, address, data):
        self.data[address - self.BASE:address - self.BASE + len(data)] = data


def region(recorder, unfinished=0):
    memory = Memory()
    recorder.place(memory, unfinished=unfinished)
    return bytes(memory.data)


def dump(recorders, absent=()):
    """An x86-64 ELF dump that, like a filtered one, lacks the pages that are all zero."""
    memory = Memory()
    directory = memory.add(b'\0')
    roots = [recorder.place(memory, scattered=True) for recorder in recorders] + list(absent)
    memory.put(directory, b'PERFDIR1' + pack(f'IIQ{len(roots)}Q', 1, 0, 0, *roots))

    info = 'OSRELEASE=7.3.0-test\nPAGESIZE=4096\n'
    info += f'PERF_PERSISTENT={directory:x}\n' if recorders else ''
    note = pack('III', 11, len(info), 0) + b'VMCOREINFO\0\0' + padded(info.encode(), 4)
    pages = [i for i in range(0, len(memory.data), PAGE) if any(memory.data[i:i + PAGE])]
    headers = pack('II6Q', 4, 0, PAGE, 0, 0, len(note), len(note), 0)
    for n, i in enumerate(pages):
        headers += pack('II6Q', 1, 7, (n + 2) * PAGE, 0xffff888000000000 + memory.BASE + i,
                        memory.BASE + i, PAGE, PAGE, 0)
    elf = b'\x7fELF\2\1\1' + pack('=9xHHIQQQI6H', 4, 62, 1, 0, 64, 0, 0, 64, 56, len(pages) + 1,
                                  0, 0, 0)
    return (padded(elf + headers, PAGE) + padded(note, PAGE) +
            b''.join(memory.data[i:i + PAGE] for i in pages))
