#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Compare the sections of live images with the kernel's other accounts of itself."""
import collections
import ctypes
import glob
import mmap
import os
import re
import struct
import subprocess
import threading
import time
import uuid
import zlib

PMUS = '/sys/bus/event_source/devices'
TRACING = '/sys/kernel/tracing'
KERNEL, MODULE, EVENT, STRINGS, AUX_PMU, CPU_ID, TASKS, END = 2, 3, 4, 5, 6, 7, 9, 11
RECORD_COMM, RECORD_MMAP2, RECORD_KSYMBOL = 3, 10, 17
MISC_BUILD_ID = 1 << 14
SYS_EXIT, SYS_PERF_EVENT_OPEN = {'x86_64': (60, 298), 'arm64': (93, 241)}[os.environ['ARCH']]


def check(name, wanted, got):
    """An empty answer from both sides would prove nothing, so it fails."""
    good = wanted == got and wanted not in ('', [], {}, set())
    print('ok' if good else 'not ok', '-', name)
    if not good:
        print(f'# wanted: {wanted!r:.2000}\n# got:    {got!r:.2000}')


def read(path, size=-1):
    with open(path, 'rb') as file:
        return file.read(size)


def text(data):
    return data.split(b'\0')[0].decode()


def build_id(notes):
    return re.search(b'\4\0\0\0\x14\0\0\0\3\0\0\0GNU\0(.{20})', notes, re.S)[1]


def read_image(name):
    """The payloads of a recorder's image, by section type."""
    data = read(f'{PMUS}/persistent/recorders/{name}/image')
    sections, pos, bad = collections.defaultdict(list), 16, []
    while pos < len(data):
        kind, crc, size = struct.unpack_from('IIQ', data, pos)
        payload = data[pos + 16:pos + 16 + size]
        padding = data[pos + 16 + size:][:-size % 8]
        if crc != zlib.crc32(struct.pack('IIQ', kind, 0, size) + payload) or any(padding):
            bad.append(kind)
        sections[kind].append(payload)
        pos += 16 + size + len(padding)
    check(f"{name}: sections have zlib's CRC and zero padding", ([], END), (bad, kind))
    return sections


def check_kernel(payload, symbols):
    fields = struct.unpack_from('4Q16s20s3I72s72s72s72s', payload)
    uname = os.uname()
    check("the kernel's addresses",
          [symbols[name] for name in ('_text', '_stext', '_etext', '_end')], list(fields[:4]))
    check('the boot id', read('/proc/sys/kernel/random/boot_id').decode().strip(),
          str(uuid.UUID(bytes=fields[4])))
    check("the kernel's build id", build_id(read('/sys/kernel/notes')), fields[5])
    check('the sizes of a page and a long', (mmap.PAGESIZE, struct.calcsize('l')), fields[6:8])
    check('uname', [uname.release, uname.version, uname.machine, uname.nodename],
          [text(field) for field in fields[9:]])


def check_formats(payloads):
    got = {}
    for payload in payloads:
        attr_size, = struct.unpack_from('I', payload, 20)
        name, _, form = payload[24 + attr_size:].decode().split('\0')[:3]
        if form:
            got[name] = form
    check('the formats of tracepoints from boot',
          {name: read(f"{TRACING}/events/{name.replace(':', '/')}/format").decode()
           for name in ('syscalls:sys_enter_openat', 'irq:softirq_entry')}, got)


def check_modules(name, payloads):
    wanted = {}
    for line in read('/proc/modules').decode().splitlines():
        module, address = line.split()[0], int(line.split()[5], 16)
        wanted[module] = address, build_id(read(f'/sys/module/{module}/notes/.note.gnu.build-id'))
    check(name, wanted, {text(module): (address, build) for address, _, build, _, module in
                         (struct.unpack_from('QQ20sI64s', payload) for payload in payloads)})


def clock_conversion():
    """time_zero, time_mult, time_shift and cap_user_time_zero of an ordinary event."""
    cpu_clock = struct.pack('II56x', 1, 64)
    event = ctypes.CDLL(None).syscall(SYS_PERF_EVENT_OPEN, cpu_clock, 0, -1, -1, 0)
    page = mmap.mmap(event, mmap.PAGESIZE, prot=mmap.PROT_READ)
    capabilities, shift, mult, zero = struct.unpack_from('Q2xHI8xQ', page, 40)
    assert capabilities & 1 << 4, 'the guest has no stable TSC'
    return zero, mult, shift, 1


def check_aux_pmu(payload):
    check('the conversion from the TSC', clock_conversion(), struct.unpack_from('QIHH', payload))
    pmu = f'{PMUS}/perf_test'
    kind, name = struct.unpack_from('16xI4x32s', payload)
    check('the AUX PMU', (int(read(f'{pmu}/type')), 'perf_test'), (kind, text(name)))
    check("the AUX PMU's files",
          {f'{os.path.relpath(path, pmu)}={read(path).decode().strip()}'
           for path in glob.glob(f'{pmu}/format/*') + glob.glob(f'{pmu}/caps/*')},
          set(payload[56:].decode().splitlines()))


def check_cpu(payload):
    info = dict(re.findall(r'^(.*?)\s*: (.*)', read('/proc/cpuinfo').decode(), re.M))
    keys = 'vendor_id', 'cpu family', 'model', 'stepping'
    check('the CPU', ','.join(info[key] for key in keys), payload.decode())


def read_tasks(payload):
    """The records of a TASKS section as (type, misc, body)."""
    pos = 16
    while pos < len(payload):
        kind, misc, size = struct.unpack_from('IHH', payload, pos)
        assert size >= 8 and size % 8 == 0 and pos + size <= len(payload), f'bad record at {pos}'
        yield kind, misc, payload[pos + 8:pos + size]
        pos += size


def executable_mappings(pid, tid):
    for line in read(f'/proc/{pid}/task/{tid}/maps').decode().splitlines():
        span, mode, offset, _, _, *name = line.split(None, 5)
        start, end = (int(address, 16) for address in span.split('-'))
        if 'x' in mode and name != ['[vsyscall]']:
            name = name[0] if name else '//anon'
            yield start, end - start, name, int(offset, 16) if name[1] != '/' else None


def check_process(name, pid, tid, records):
    check(f'the names of {name}',
          {int(task): read(f'/proc/{pid}/task/{task}/comm').decode()[:-1]
           for task in os.listdir(f'/proc/{pid}/task')},
          {struct.unpack_from('II', body)[1]: text(body[8:]) for kind, _, body in records
           if kind == RECORD_COMM and struct.unpack_from('I', body)[0] == pid})
    got = []
    for kind, _, body in records:
        if kind == RECORD_MMAP2 and struct.unpack_from('I', body)[0] == pid:
            start, size, offset = struct.unpack_from('3Q', body, 8)
            path = text(body[64:])
            got.append((start, size, path, offset if path[1] != '/' else None))
    check(f'the mappings of {name}', list(executable_mappings(pid, tid)), got)


def check_tasks(payload, orphan, symbols):
    records = list(read_tasks(payload))
    order = [RECORD_COMM, RECORD_KSYMBOL, RECORD_MMAP2]
    kinds = [kind for kind, _, _ in records]
    check('names come first and mappings last', sorted(kinds, key=order.index), kinds)
    check('nothing is omitted', 0, struct.unpack_from('8xQ', payload)[0])
    check_process('a process', os.getpid(), os.getpid(), records)
    check_process('a process whose leader has exited', *orphan, records)
    check('a kernel thread', ['kthreadd'], [text(body[8:]) for kind, _, body in records
                                            if kind == RECORD_COMM and body[4:8] == b'\2\0\0\0'])
    python = os.readlink('/proc/self/exe')
    check("a program's build id", {build_id(read(python, mmap.PAGESIZE))},
          {body[36:36 + body[32]] for kind, misc, body in records
           if kind == RECORD_MMAP2 and misc & MISC_BUILD_ID and text(body[64:]) == python})
    check('BPF programs',
          {name: address for name, address in symbols.items() if name.startswith('bpf_')},
          {text(body[16:]): struct.unpack_from('Q', body)[0] for kind, _, body in records
           if kind == RECORD_KSYMBOL and body[16:].startswith(b'bpf_prog_')})


def check_omitted(payload):
    """This process has more mappings than there is room for."""
    omitted, = struct.unpack_from('8xQ', payload)
    records = list(read_tasks(payload))
    mine = [kind for kind, _, body in records if struct.unpack_from('I', body)[0] == os.getpid()]
    missing = len(list(executable_mappings(os.getpid(), os.getpid()))) - mine.count(RECORD_MMAP2)
    check('a full section has whole records', len(payload) - 16,
          sum(8 + len(body) for _, _, body in records if body.endswith(b'\0')))
    check('a full section has the names', 1, mine.count(RECORD_COMM))
    print(f'# {len(payload)} bytes, {omitted} records omitted, {missing} of them mine')
    # The other processes come and go, but have few mappings.
    check('a full section counts what it omits', True, 0 < missing <= omitted < missing + 100)


def start_orphan():
    """The pid of a process whose leader is a zombie, and the tid of its live thread."""
    pid = os.fork()
    if not pid:
        threading.Thread(target=threading.Event().wait).start()
        ctypes.CDLL(None).syscall(SYS_EXIT, 0)
    while b') Z ' not in read(f'/proc/{pid}/stat'):
        time.sleep(0.05)
    return pid, max(map(int, os.listdir(f'/proc/{pid}/task')))


def run(command):
    subprocess.run(command, shell=True, check=True)


def main():
    # More mappings than the kernel describes without a break, and an awkward name.
    anonymous = [mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE, protection)
                 for protection in [mmap.PROT_READ, mmap.PROT_READ | mmap.PROT_EXEC] * 2000]
    with open('/proc/self/comm', 'w') as file:
        file.write('a "b" c\\ 15 long')
    orphan = start_orphan()

    run('modprobe perf_test')
    run('perf persistent create gated -e cs --gate-on sched:sched_process_exit')
    run('perf persistent create late -e perf_test//')
    late, early = read_image('late'), read_image('early')
    symbols = {name.decode(): int(address, 16) for address, name in re.findall(
        rb'^(\w+) . (_s?text|_etext|_end|bpf_prog_[0-9a-f]{16}\w*)\b', read('/proc/kallsyms'), re.M)}

    check_kernel(late[KERNEL][0], symbols)
    check('a recorder from boot has the boot id too',
          late[KERNEL][0][32:48], early[KERNEL][0][32:48])
    check_formats(early[EVENT])
    check('the strings', read(f'{TRACING}/printk_formats'), early[STRINGS][0])
    check_modules('the modules', late[MODULE])
    check_modules('a module that came after the recorder', early[MODULE])
    check_aux_pmu(late[AUX_PMU][0])
    if os.environ['ARCH'] == 'x86_64':
        check_cpu(late[CPU_ID][0])
    check_tasks(late[TASKS][0], orphan, symbols)
    os.kill(orphan[0], 9)
    os.waitpid(orphan[0], 0)

    run('perf persistent start small')
    check_omitted(read_image('small')[TASKS][0])
    del anonymous


main()
