# SPDX-License-Identifier: GPL-2.0
"""Add, to the files of tests/tool/generate.py in the current directory, seeds that only
the fuzzers need. shared, repeated, holes and unended are regression cases."""
from pathlib import Path

from formats import *

GIGABYTE = 2**30
TEXT = Recorder.TEXT
# In struct perf_image_root, and in the user page
ROOT_CPU_LIMIT, ROOT_MANIFEST_ADDR, ROOT_CPUS, CPU_SIZE, REF_SIZE = 28, 112, 184, 144, 48
DATA_HEAD, AUX_HEAD = 1024, 1056


def sampled(name, **options):
    """One page of samples in the kernel, on CPU 0"""
    recorder = Recorder(name, **options)
    recorder.sections = [event(1, 'cpu-clock', 1, 0, IP)]
    recorder.rings = [Ring(0, DATA, [
        record(9, pack('QQIIQ', 1, TEXT + 0x80 * n, 1, 1, n), MISC_KERNEL) for n in range(100)])]
    return recorder


def with_manifest(recorder, sizes=None, cpus=2):
    """Its manifest claims rings of other sizes, or more CPUs."""
    whole = recorder.manifest()
    first = section(RECORDER, pack('32sQ3QII', recorder.name.encode(), 7,
                                   *sizes or recorder.sizes, recorder.discard, cpus))
    recorder.manifest = lambda: first + whole[len(first):]
    return recorder


def traced(**options):
    """With a short trace as well"""
    recorder = sampled('traced', **options, sizes=(PAGE, PAGE, PAGE))
    recorder.sections.append(event(2, 'trace', 8, 0, 0, flags=2))
    recorder.rings.append(Ring(0, AUX, [b'\x55' * 800]))
    return recorder


def overlap():
    """The trace is the manifest, so the image would be larger than the region."""
    size = 16 * PAGE
    recorder = traced(discard=True)
    recorder.sections.append(section(STRINGS, bytes(size)))
    memory = Memory()
    root = with_manifest(recorder, (PAGE, PAGE, size)).place(memory)
    aux = ROOT_CPUS + AUX * REF_SIZE
    user_page, = struct.unpack_from('Q', memory.data, aux + 24)
    memory.put(root + aux, pack('Q', size) + memory.data[ROOT_MANIFEST_ADDR:][:8])
    memory.put(user_page + AUX_HEAD, pack('Q', size))
    return memory.data


def shared():
    """Hundreds of CPUs have the same ring."""
    cpus = 256
    recorder = with_manifest(sampled('shared', discard=True, sizes=(8 * PAGE, PAGE, 0)), cpus=cpus)
    recorder.rings = [Ring(0, DATA, recorder.rings[0].items * 8)]
    memory = Memory()
    memory.add(bytes(ROOT_CPUS + cpus * CPU_SIZE))
    at = recorder.place(memory) - memory.BASE
    root = memory.data[at:at + ROOT_CPUS + CPU_SIZE]
    memory.put(memory.BASE, root + root[ROOT_CPUS:] * (cpus - 1))
    memory.put(memory.BASE + 16, pack('Q', memory.BASE))
    memory.put(memory.BASE + ROOT_CPU_LIMIT, pack('I', cpus))
    return memory.data


def repeated():
    """A full ring of 16 MB is one page, over and over."""
    size = 2**24
    memory = Memory()
    root = with_manifest(sampled('repeated', discard=True), (size, PAGE, 0)).place(memory)
    _, page, _, user_page = struct.unpack_from('4Q', memory.data, ROOT_CPUS)
    memory.put(root + ROOT_CPUS, pack('3Q', size, 0, memory.add(pack('Q', page) * (size // PAGE))))
    memory.put(user_page + DATA_HEAD, pack('Q', size))
    return memory.data


def holes():
    """A full ring of a gigabyte is in pages that the dump has left out."""
    recorder = with_manifest(sampled('holes', discard=True), (GIGABYTE, PAGE, 0))
    place = recorder.place

    def place_larger(memory, **options):
        root = place(memory, **options)
        user_page, = struct.unpack_from('Q', memory.data, root - memory.BASE + ROOT_CPUS + 24)
        memory.put(root + ROOT_CPUS, pack('3Q', GIGABYTE, GIGABYTE, 0))
        memory.put(user_page + DATA_HEAD, pack('Q', GIGABYTE))
        return root

    recorder.place = place_larger
    return dump([recorder])


def unended():
    """An event's name has no end."""
    recorder = sampled('unended')
    recorder.sections = [section(EVENT, recorder.sections[0][16:16 + 24 + 176] + b'name')]
    return recorder.image()


def symbols():
    """A dump with the kernel's symbol table, in which token N is the character N."""
    names = [b'T_stext', b'tfirst', b'T_first', b'Tsecond' + b'x' * 200, b'T_etext']
    table = TEXT + 0x100000
    parts = {
        'offsets': b''.join(pack('i', TEXT + 0x100 * ((n + 1) // 2) - table - 4 * n)
                            for n in range(len(names))),
        'num_syms': pack('I', len(names)),
        'names': b''.join((bytes([len(name)]) if len(name) < 128 else
                           bytes([len(name) | 128, len(name) >> 7])) + name for name in names),
        'token_index': pack('256H', *range(0, 512, 2)),
        'token_table': pack('256H', *range(256))}
    page, info = b'', ''
    for name, part in parts.items():
        info += f'SYMBOL(kallsyms_{name})={table + len(page):x}\n'
        page += padded(part)

    data = bytearray(dump([sampled('symbols')]))
    size, = struct.unpack_from('I', data, PAGE + 4)
    info = data[PAGE + 24:PAGE + 24 + size] + info.encode()
    data[PAGE + 4:PAGE + 8] = pack('I', len(info))
    data[PAGE + 24:PAGE + 24 + len(info)] = info
    data[96:112] = pack('QQ', *[24 + len(padded(info, 4))] * 2)
    count, = struct.unpack_from('H', data, 56)
    data[56:58] = pack('H', count + 1)
    data[64 + 56 * count:120 + 56 * count] = pack('II6Q', 1, 7, len(data), table, 0x7000000,
                                                  PAGE, PAGE, 0)
    return data + padded(page, PAGE)


Path('traced.region').write_bytes(region(traced(discard=True)))
Path('stale.region').write_bytes(region(traced(), unfinished=1))
Path('overlap.region').write_bytes(overlap())
Path('shared.region').write_bytes(shared())
Path('repeated.region').write_bytes(repeated())
Path('holes.dump').write_bytes(holes())
Path('unended.img').write_bytes(unended())
Path('symbols.dump').write_bytes(symbols())

# See has_known_headers() in tool.c.
for path in Path().glob('*.dump'):
    contents = path.read_bytes()
    headers = contents[:2 * PAGE - 4]
    path.write_bytes(headers + pack('I', zlib.crc32(headers)) + contents[2 * PAGE:])
