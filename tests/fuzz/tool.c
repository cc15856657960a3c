// SPDX-License-Identifier: GPL-2.0
/*
 * A libFuzzer target for perf persistent list and save. An input is an image, a
 * copy of a mem= region or an ELF dump, and a hash of it picks the options.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>
#include "commands.h"
#include "output.h"

#include "expect.h"

/* The ELF headers and notes of tests/tool/formats.py's dumps */
#define DUMP_HEADERS	SZ_8K

/* A record may be 64K of zeros after its header, which a dump leaves out. */
#define OUTPUT_FACTOR	64

static int input;
static char input_path[32], messages[SZ_64K];

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	input = memfd_create("input", 0);
	expect(input >= 0);
	sprintf(input_path, "/proc/self/fd/%d", input);
	return 0;
}

/* They are libkdumpfile's business, so it sees only those that seeds.py has sealed. */
static bool has_known_headers(const u8 *data, size_t size)
{
	const u32 *crc = (const u32 *)(data + DUMP_HEADERS) - 1;

	return size >= DUMP_HEADERS && *crc == crc32(0, data, DUMP_HEADERS - sizeof(*crc));
}

static int list(const struct source *source, unsigned int options, size_t size)
{
	return persistent__list(source, options & 1);
}

static int save(const struct source *source, unsigned int options, size_t size)
{
	const struct save_options save_options = { .standalone_set = !(options & 6) };
	int fd = memfd_create("output", 0), status;
	struct output out;

	expect(!output__open_fd(&out, dup(fd), "output", options & 1));
	status = persistent__save(source, &out, &save_options);
	expect(lseek(fd, 0, SEEK_END) <= OUTPUT_FACTOR * size + SZ_64K);
	close(fd);
	return status;
}

/* Whatever is not a success says why. */
static void run(typeof(list) *command, const struct source *source, unsigned int options,
		size_t size)
{
	FILE *real_stderr = stderr;
	int status;

	messages[0] = '\0';
	stderr = fmemopen(messages, sizeof(messages) - 1, "w");
	status = command(source, options, size);
	fclose(stderr);
	stderr = real_stderr;

	expect(!strstr(messages, "perf persistent: out of memory"));
	if (status == -1)
		expect(strstr(messages, "perf persistent: "));
	else if (status)
		expect(status == PERSISTENT_DAMAGED && strstr(messages, "Damaged: "));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	unsigned int options = crc32(0, data, size);
	struct source source = { .force = !(options & 0x30) };

	if (has_known_headers(data, size))
		source.vmcore = input_path;
	else
		source.image = input_path;

	expect(!ftruncate(input, size) && pwrite(input, data, size, 0) == size);
	run(list, &source, options, size);
	run(save, &source, options, size);
	return 0;
}
