/* SPDX-License-Identifier: GPL-2.0 */
/* The C library's headers cannot be mixed with the kernel's. */
#ifndef FUZZ_LIBC_H
#define FUZZ_LIBC_H

void abort(void);
void free(void *p);
void *realloc(void *p, size_t size);
char *strdup(const char *text);
char *strndup(const char *text, size_t size);
unsigned long long strtoull(const char *text, char **end, int base);
int vasprintf(char **text, const char *fmt, va_list args);

#endif
