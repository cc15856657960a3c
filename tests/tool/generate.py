# SPDX-License-Identifier: GPL-2.0
"""Write the images that tests/tool-*.sh read, into the current directory.

usage: generate.py images | pt PROGRAM | large MEGABYTES | mutate COUNT
"""
import collections
import random
import resource
import subprocess
import sys

from formats import *

SECOND = 10**9
TEXT, MODULE_TEXT, BPF_TEXT = Recorder.TEXT, 0xffffffffc0100000, 0xffffffffc0200000
SEQ, CLOCK, DUMMY = 1, 2, 3
FORMAT = '''name: seq
ID: 77
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;
\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:u64 seq;\toffset:8;\tsize:8;\tsigned:0;
\tfield:void * func;\toffset:16;\tsize:8;\tsigned:0;
\tfield:const char * what;\toffset:24;\tsize:8;\tsigned:0;

print fmt: "seq=%llu func=%ps what=%s", REC->seq, REC->func, REC->what
'''


def write(name, data):
    with open(name, 'wb') as file:
        file.write(data)


def hit(seq, time, pid=100):
    """72 bytes"""
    return record(9, pack('QIIQ', SEQ, pid, pid, time) +
                  pack('=IHBBiQQQ4x', 36, 77, 0, 0, pid, seq, TEXT + 0x100, TEXT + 0x180000),
                  MISC_KERNEL)


def tick(pid, time, chain):
    misc = MISC_KERNEL if chain[0] == CONTEXT_KERNEL else MISC_USER
    return record(9, pack(f'QQIIQQQ{len(chain)}Q', CLOCK, chain[1], pid, pid, time, 1000,
                          len(chain), *chain), misc)


def described(name, **options):
    recorder = Recorder(name, **options)
    write_backward, soft_disable = 1 << 27, 1 << 40
    recorder.sections = [
        section(MODULE, pack('QQ20sI64s', MODULE_TEXT, PAGE, b'\xcd' * 20, 0, b'absent')),
        event(SEQ, 'test:seq', 2, 77, RAW, bits=write_backward | soft_disable, format_text=FORMAT,
              filter_text=b'what == "a\\b\t\xc3\xa9\xff"'),
        event(CLOCK, 'cpu-clock', 1, 0, IP | PERIOD | CALLCHAIN),
        event(DUMMY, 'dummy', 1, 9, 0, flags=1),
        event(4, 'late:event', 2, 0, 0, state=1),
        event(5, 'cycles', 0, 0, IP, state=2, error=2),
        section(STRINGS, f'0x{TEXT + 0x180000:x} : "constant"\n'.encode())]
    recorder.tasks = [comm(100, 'daemon'), mmap2(100, 0x400000, PAGE, '/opt/daemon'),
                      comm(200, 'worker'), mmap2(200, 0x400000, PAGE, '/opt/worker'),
                      ksymbol(BPF_TEXT, 64, 'bpf_prog_0123456789abcdef_probe')]
    return recorder


def flight():
    """CPU 0 wraps, with a coarse clock. Of task 200, the sideband has the fork but not the exec."""
    recorder = described('flight')
    recorder.rings = [
        Ring(0, DATA, [hit(seq, SECOND + seq // 4 * 1000) for seq in range(100)]),
        Ring(0, SIDEBAND, [
            stamped(fork(200, 100, 2 * SECOND), DUMMY, 100, 2 * SECOND),
            stamped(fork(300, 100, 3 * SECOND), DUMMY, 100, 3 * SECOND),
            stamped(comm(300, 'brief', MISC_EXEC), DUMMY, 300, 4 * SECOND),
            stamped(mmap2(300, 0x500000, PAGE, '/opt/brief'), DUMMY, 300, 4 * SECOND)]),
        Ring(1, DATA, [tick(pid, 5 * SECOND + n, chain) for n, (pid, chain) in enumerate([
            (100, [CONTEXT_KERNEL, TEXT + 0x210, TEXT + 0x110, CONTEXT_USER, 0x400010]),
            (200, [CONTEXT_USER, 0x400020]),
            (300, [CONTEXT_USER, 0x500020]),
            (100, [CONTEXT_KERNEL, MODULE_TEXT + 8]),
            (100, [CONTEXT_KERNEL, BPF_TEXT + 8]),
            (100, [CONTEXT_USER, 0x900000]),
            (400, [CONTEXT_KERNEL, TEXT + 0x210])])]),
        Ring(1, SIDEBAND, [])]
    return recorder


def full():
    """A discard recorder that has reported one loss in its ring, and not yet another."""
    recorder = described('full', discard=True, sizes=(4 * PAGE, PAGE, 0))
    lost = stamped(record(2, pack('QQ', 12345, 5)), SEQ, 100, SECOND + 10)
    recorder.rings = [
        Ring(0, DATA, [hit(seq, SECOND + seq) for seq in range(10)] + [lost] +
             [hit(seq, SECOND + seq) for seq in range(15, 150)], lost=37),
        Ring(1, DATA, [hit(seq, 2 * SECOND + seq) for seq in range(1000, 1010)])]
    return recorder


def changed(data, position, new):
    return data[:position] + new + data[position + len(new):]


def images():
    write('flight.img', flight().image())
    write('flight.region', region(flight()))
    write('unfinished.region', region(flight(), unfinished=200))
    write('later.img', flight().image(extra=b'more than this release knows'))
    write('two.dump', dump([full(), flight()]))
    write('one.dump', dump([flight()]))
    write('absent.dump', dump([flight()], absent=[0x9000000]))
    write('none.dump', dump([]))
    write('flat.dump', b'makedumpfile'.ljust(PAGE, b'\0'))
    write('kallsyms', ''.join(f'{TEXT - 0x8000000 + offset:x} T {name}\n' for offset, name in [
        (0, '_stext'), (0x100, 'caller'), (0x200, 'callee'), (0x300, '_etext')]).encode())

    image, memory = full().image(), region(full())
    write('full.img', image)
    write('full.region', memory)
    seq20 = hit(20, SECOND + 20)
    at = image.index(seq20)
    write('version.img', changed(image, 8, pack('I', 2)))
    write('version.region', changed(memory, 8, pack('I', 2)))
    write('swapped.img', changed(image, 0, b'1GMIFREP'))
    write('manifest.img', changed(image, 40, b'?'))
    write('cut.img', image[:at + 30])
    write('endless.img', image[:-16])
    write('flipped.img', changed(image, at + 44, b'\x15'))
    write('zeroed.img', image[:at].ljust(len(image), b'\0'))
    write('huge.img', image[:-16] + pack('IIQ', RING, 0, 2**30) + bytes(64))
    at = memory.index(seq20)
    write('zeroed.region', changed(memory, at, bytes(PAGE)))
    write('stranger.region', changed(memory, at + 8, b'\x63'))
    write('overlong.region', changed(memory, at + 32, pack('I', 4000)))
    write('head.region', changed(memory, PAGE + 1024, pack('Q', 2**40)))

    unopened = Recorder('unopened')
    unopened.sections = [event(1, 'late:event', 2, 0, 0, state=1)]
    write('unopened.img', unopened.image())


def pt_recorder(program, name='intel_pt'):
    """Task 100 runs the program on CPU 0, and then task 200 does, with one loop less."""
    symbols = subprocess.check_output(['nm', program], text=True)
    start = next(int(line.split()[0], 16) for line in symbols.splitlines() if 'T _start' in line)
    # Two ticks to a nanosecond, from a counter that needs more than a TSC packet's 7 bytes
    zero = 3 << 56

    def tsc(time):
        return b'\x19' + pack('Q', zero + 2 * time)[:7]

    def run(time, loops):
        psb, mode_64, psb_end, tip_pge, tip_pgd = b'\2\x82' * 8, b'\x99\1', b'\2\x23', 0x71, 1
        # For each loop a compressed return, and whether to go round again
        taken = '11' * (loops - 1) + '10'
        return (psb + tsc(time) + mode_64 + psb_end + bytes([tip_pge]) + pack('Q', start)[:6] +
                bytes([int('1' + taken + '0', 2), tip_pgd]))

    recorder = Recorder('trace', sizes=(PAGE, PAGE, PAGE))
    config, context_switch = 1 << 10 | 1 << 13 | 1, 1 << 26
    files = ('format/pt=config:0\nformat/cyc=config:1\nformat/mtc=config:9\n'
             'format/tsc=config:10\nformat/noretcomp=config:11\nformat/branch=config:13\n'
             'format/mtc_period=config:14-17\ncaps/event_trace=1\nmax_nonturbo_ratio=20\n'
             'tsc_art_ratio=168:2\n')
    recorder.sections = [
        event(1, name + '//u', 8, config, IP, bits=context_switch | 1 << 5, flags=2),
        event(DUMMY, 'dummy', 1, 9, 0, flags=1),
        section(AUX_PMU, pack('QIHHII32s', -(zero // 2) % 2**64, 1 << 30, 31, 1, 8, 0,
                              name.encode()) + files.encode()),
        section(CPU_ID, b'GenuineIntel,6,85,4')]
    for pid, task in (100, 'first'), (200, 'second'):
        recorder.tasks += [comm(pid, task), mmap2(pid, start & -PAGE, PAGE, program, PAGE)]
    # What is left of older packets comes first, and the newest wrap round the buffer's end.
    trace = [b'\x55' * (2 * PAGE - 50), run(2 * SECOND, 3), run(4 * SECOND, 2)]
    recorder.rings = [
        Ring(0, AUX, trace),
        Ring(0, DATA, [
            stamped(record(12, pack('II', 100, 100)), 1, 100, SECOND),
            stamped(record(15, pack('II', 200, 200), MISC_SWITCH_OUT), 1, 100, 3 * SECOND),
            stamped(record(15, pack('II', 100, 100)), 1, 200, 3 * SECOND)])]
    return recorder


def pt(program):
    write('pt.img', pt_recorder(program).image())
    write('pt.region', region(pt_recorder(program)))
    write('pt.dump', dump([pt_recorder(program)]))
    write('running.region', region(pt_recorder(program), unfinished=1))
    write('other.img', pt_recorder(program, 'other').image())


def large(megabytes):
    """That many rings of a megabyte each"""
    recorder = described('large', discard=True, sizes=(2**20, PAGE, 0))
    ring = Ring(0, DATA, [hit(seq, SECOND + seq) for seq in range(2**20 // 72)]).section(recorder)
    write('large.img', recorder.image()[:-16] + ring * int(megabytes) + section(END, b''))


def mutate(count):
    """Print the status of each save of a mutated image, and what went wrong, if anything did."""
    def run(*words):
        def limit():
            resource.setrlimit(resource.RLIMIT_DATA, (2**26, 2**26))
        return subprocess.run(['perf', *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                              preexec_fn=limit, check=False)

    rng = random.Random(1)
    seeds = [('--image', flight().image()), ('--image', full().image()),
             ('--image', region(flight())), ('--image', region(full())),
             ('--image', pt_recorder('program').image()),
             ('--image', region(pt_recorder('program'))), ('--vmcore', dump([flight()]))]
    statuses = collections.Counter()
    for n in range(int(count)):
        option, data = seeds[n % len(seeds)]
        # The ELF headers are libkdumpfile's business.
        first = 2 * PAGE if option == '--vmcore' else 0
        words = [i for i in range(first, len(data), 4) if any(data[i:i + 4])]
        for _ in range(rng.randint(1, 8)):
            at = rng.choice(words[:rng.choice([64, 512, len(words)])])
            data = changed(data, at, rng.choice([
                bytes([data[at] ^ 1 << rng.randrange(8)]), bytes(4), b'\xff' * 4,
                rng.randbytes(4), pack('I', 2**rng.randrange(32))]))
        if rng.random() < 0.1:
            data = data[:rng.randrange(first, len(data))]
        write('mutated', data)
        result = run('persistent', 'save', option, 'mutated', '--force', '-o', 'mutated.data')
        wanted = {0: b'Saved ', 1: b'perf persistent: ', 2: b'Damaged: '}.get(result.returncode)
        if not wanted or wanted not in result.stderr or b'out of memory' in result.stderr:
            sys.exit(f'mutation {n}: status {result.returncode}: {result.stderr}')
        statuses[result.returncode] += 1
    print(*sorted(statuses))


{'images': images, 'pt': pt, 'large': large, 'mutate': mutate}[sys.argv[1]](*sys.argv[2:])
