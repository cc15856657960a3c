// SPDX-License-Identifier: GPL-2.0
/*
 * A ring costs its user the same locked memory however often it is mapped, and
 * all of it comes back with the last munmap().
 */
#include <glob.h>
#include <sys/resource.h>

#include "kselftest_harness.h"
#include "helpers.h"

#define DATA_PAGES	4
#define AUX_PAGES	8
#define EXTRA_MAPPINGS	5

/* Has no processes, so that nothing else draws on its allowance. */
#define UNUSED_UID	61803

static int open_event(__u32 type, __u64 config)
{
	struct perf_event_attr attr = {
		.size		= sizeof(attr),
		.type		= type,
		.config		= config,
		.disabled	= 1,
		.exclude_kernel	= 1,
		.exclude_hv	= 1,
	};

	return sys_perf_event_open(&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static int open_dummy(void)
{
	return open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
}

static void *map_pages(int fd, long first, long count)
{
	return mmap(NULL, count * getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		    first * getpagesize());
}

static int unmap_pages(void *addr, long count)
{
	return munmap(addr, count * getpagesize());
}

/* How many more pages this user may map: take the largest ring that fits, and repeat. */
static long allowance(long data_pages)
{
	int fd = open_dummy();
	long pages = 0;

	for (;; data_pages /= 2) {
		void *addr = map_pages(fd, 0, 1 + data_pages);

		if (addr != MAP_FAILED) {
			pages = 1 + data_pages + allowance(data_pages);
			unmap_pages(addr, 1 + data_pages);
			break;
		}
		if (!data_pages)
			break;
	}
	close(fd);
	return pages;
}

static long pages_left(void)
{
	return allowance(1 << 16);
}

static void *map_aux(int fd, struct perf_event_mmap_page *page)
{
	page->aux_offset = (1 + DATA_PAGES) * getpagesize();
	page->aux_size = AUX_PAGES * getpagesize();
	return map_pages(fd, 1 + DATA_PAGES, AUX_PAGES);
}

static bool has_aux(int fd)
{
	void *page = map_pages(fd, 0, 1 + DATA_PAGES), *aux;

	if (page == MAP_FAILED)
		return false;
	aux = map_aux(fd, page);
	if (aux != MAP_FAILED)
		unmap_pages(aux, AUX_PAGES);
	unmap_pages(page, 1 + DATA_PAGES);
	return aux != MAP_FAILED;
}

static int open_aux_event(void)
{
	int found = -1;
	glob_t types;

	if (glob(PMU_DIR "/*/type", 0, NULL, &types))
		return -1;
	for (size_t i = 0; i < types.gl_pathc && found < 0; i++) {
		int fd = open_event(read_number("%s", types.gl_pathv[i]), 0);

		if (fd >= 0 && has_aux(fd))
			found = fd;
		else if (fd >= 0)
			close(fd);
	}
	globfree(&types);
	return found;
}

FIXTURE(allowance) {
	int fd;
	long before;
};

FIXTURE_VARIANT(allowance) {
	bool aux;
};

FIXTURE_VARIANT_ADD(allowance, ring) { .aux = false };
FIXTURE_VARIANT_ADD(allowance, aux) { .aux = true };

FIXTURE_SETUP(allowance)
{
	long paranoid = read_number("/proc/sys/kernel/perf_event_paranoid");
	struct rlimit none = {};

	if (geteuid())
		SKIP(return, "needs root, to become a user with an untouched allowance");
	if (paranoid < 0 || paranoid > 2)
		SKIP(return, "needs a perf_event_paranoid from 0 to 2");

	self->fd = variant->aux ? open_aux_event() : open_dummy();
	if (variant->aux && self->fd < 0)
		SKIP(return, "no PMU has an AUX buffer");
	ASSERT_GE(self->fd, 0);

	/* What exceeds perf_event_mlock_kb would be taken from this limit. */
	ASSERT_EQ(setrlimit(RLIMIT_MEMLOCK, &none), 0);
	ASSERT_EQ(become_user(UNUSED_UID), 0);
	self->before = pages_left();
	ASSERT_GT(self->before, 1 + DATA_PAGES + AUX_PAGES);
}

FIXTURE_TEARDOWN(allowance)
{
	close(self->fd);
}

TEST_F(allowance, extra_mappings_are_free)
{
	long first = variant->aux ? 1 + DATA_PAGES : 0;
	long count = variant->aux ? AUX_PAGES : 1 + DATA_PAGES;
	void *page, *aux = NULL, *extra[EXTRA_MAPPINGS];
	long mapped = self->before - first - count;

	page = map_pages(self->fd, 0, 1 + DATA_PAGES);
	ASSERT_NE(page, MAP_FAILED);
	if (variant->aux)
		aux = map_aux(self->fd, page);
	ASSERT_NE(aux, MAP_FAILED);
	EXPECT_EQ(pages_left(), mapped);

	for (int i = 0; i < EXTRA_MAPPINGS; i++) {
		extra[i] = map_pages(self->fd, first, count);
		ASSERT_NE(extra[i], MAP_FAILED);
	}
	EXPECT_EQ(pages_left(), mapped);

	for (int i = 0; i < EXTRA_MAPPINGS; i++)
		ASSERT_EQ(unmap_pages(extra[i], count), 0);
	EXPECT_EQ(pages_left(), mapped);

	if (aux)
		ASSERT_EQ(unmap_pages(aux, AUX_PAGES), 0);
	ASSERT_EQ(unmap_pages(page, 1 + DATA_PAGES), 0);
	EXPECT_EQ(pages_left(), self->before);
}

TEST_HARNESS_MAIN
