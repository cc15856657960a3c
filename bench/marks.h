/* SPDX-License-Identifier: GPL-2.0 */
/* Seven-byte no-ops, by which the guest tells profile.c what it is running. */
#ifndef BENCH_MARKS_H
#define BENCH_MARKS_H

#define MARK_PREFIX	0x0f, 0x1f, 0x80, 0x70, 0x72, 0x66

enum mark {
	MARK_MEASUREMENT,	/* the next one starts */
	MARK_START,
	MARK_END_BASELINE,
	MARK_END,
};

#define MARK_TEXT_(bytes...)	#bytes
#define MARK_TEXT(bytes...)	MARK_TEXT_(bytes)
#define mark(which)	asm volatile(".byte " MARK_TEXT(MARK_PREFIX) ", %c0" : : "i" (which))

#endif /* BENCH_MARKS_H */
