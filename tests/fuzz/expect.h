/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FUZZ_EXPECT_H
#define FUZZ_EXPECT_H

/* libFuzzer reports the stack, with this line, and keeps the input. */
#define expect(condition)		\
	do {				\
		if (!(condition))	\
			__builtin_abort(); \
	} while (0)

#endif
