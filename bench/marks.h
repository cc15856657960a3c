/* SPDX-License-Identifier: GPL-2.0 */
/* Seven-byte no-ops, by which the guest tells profile.c what it is running. */
#ifndef BENCH_MARKS_H
#define BENCH_MARKS_H

/* nopl with a displacement whose top byte is the mark */
#define MARK_PREFIX	"\x0f\x1f\x80prf"

enum mark {
	MARK_MEASUREMENT,	/* the next one starts */
	MARK_START,
	MARK_END_BASELINE,
	MARK_END,
};

#define mark(which)	({ asm volatile(".ascii \"" MARK_PREFIX "\"; .byte %c0" : : "i" (which)); })

#endif /* BENCH_MARKS_H */
