// SPDX-License-Identifier: GPL-2.0
/*
 * Who may read and who may control a recorder. Lockdown lasts until the next
 * boot, so it is tested only with TEST_LOCKDOWN=1 in the environment.
 */
#define _GNU_SOURCE

#include <linux/capability.h>

#include "recorder_read.h"

#define PARANOID	"/proc/sys/kernel/perf_event_paranoid"
#define LOCKDOWN	"/sys/kernel/security/lockdown"

FIXTURE(access) {
	long long	paranoid;
	int		id;
};

FIXTURE_VARIANT(access) {
	__u64	capabilities;
	int	paranoid;
	bool	user_namespace;
	bool	lockdown;
	int	read_error;
	int	control_error;
};

FIXTURE_VARIANT_ADD(access, controller) {
	.capabilities	= 1ULL << CAP_SYS_ADMIN,
	.paranoid	= 2,
};

FIXTURE_VARIANT_ADD(access, reader) {
	.capabilities	= 1ULL << CAP_PERFMON,
	.paranoid	= 2,
	.control_error	= EACCES,
};

FIXTURE_VARIANT_ADD(access, reader_not_paranoid) {
	.capabilities	= 1ULL << CAP_PERFMON,
	.paranoid	= -1,
	.control_error	= EACCES,
};

FIXTURE_VARIANT_ADD(access, user) {
	.paranoid	= 2,
	.read_error	= EACCES,
	.control_error	= EACCES,
};

FIXTURE_VARIANT_ADD(access, user_not_paranoid) {
	.paranoid	= -1,
	.read_error	= EACCES,
	.control_error	= EACCES,
};

FIXTURE_VARIANT_ADD(access, user_namespace) {
	.paranoid	= -1,
	.user_namespace	= true,
	.read_error	= EACCES,
	.control_error	= EACCES,
};

/* The last one. */
FIXTURE_VARIANT_ADD(access, lockdown) {
	.capabilities	= 1ULL << CAP_SYS_ADMIN | 1ULL << CAP_PERFMON,
	.paranoid	= -1,
	.lockdown	= true,
	.read_error	= EPERM,
	.control_error	= EPERM,
};

FIXTURE_SETUP(access)
{
	if (variant->lockdown && !env_number("TEST_LOCKDOWN", 0))
		SKIP(return, "needs TEST_LOCKDOWN=1");
	recorder_setup(_metadata);
	if (_metadata->exit_code)
		return;

	self->paranoid = read_number(PARANOID);
	ASSERT_EQ(0, write_text(PARANOID, "%d", variant->paranoid));
	self->id = create_plain(PERF_RECORDER_F_DISCARD);
	fire(0, 10, "");
}

FIXTURE_TEARDOWN_PARENT(access)
{
	write_text(PARANOID, "%lld", self->paranoid);
	if (!variant->lockdown)
		recorder_teardown(_metadata);
}

static void become_nobody_with(__u64 capabilities)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2] = {
		{ .effective = (__u32)capabilities, .permitted = (__u32)capabilities },
		{ .effective = capabilities >> 32, .permitted = capabilities >> 32 },
	};

	ASSERT_EQ(0, prctl(PR_SET_KEEPCAPS, 1));
	ASSERT_EQ(0, become_user(NOBODY));
	ASSERT_EQ(0, syscall(__NR_capset, &header, data));
}

/* Whoever holds it, an attachment without control only reads. */
static void expect_read_only(int fd)
{
	static const unsigned long commands[] = {
		PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_DISABLE, PERF_EVENT_IOC_RESET,
		PERF_EVENT_IOC_GATE, PERF_EVENT_IOC_CREATE_RECORDER,
		PERF_EVENT_IOC_REMOVE_RECORDER, PERF_EVENT_IOC_DELETE_PREVIOUS,
	};
	struct ring ring;

	for (int i = 0; i < ARRAY_SIZE(commands); i++) {
		EXPECT_ERRNO(EPERM, ioctl(fd, commands[i], 0))
			TH_LOG("ioctl %#lx", commands[i]);
	}
	EXPECT_ERRNO(EACCES, ring_map(&ring, fd, RING_SIZE, PROT_READ | PROT_WRITE));

	ring = map_ring(fd, RING_SIZE, PROT_READ);
	EXPECT_ERRNO(EACCES, mprotect(ring.page, getpagesize(), PROT_READ | PROT_WRITE));
	EXPECT_EQ(POLLIN, poll_now(fd));
	EXPECT_EQ(10, read_counts(fd).hits);
	EXPECT_HITS(records_mapped(&ring, false), 0, 0, 10);
	EXPECT_HITS(data_snapshot(0), 0, 0, 10);
}

TEST_F(access, each_operation)
{
	int error = variant->control_error, id = self->id;
	int cleanup = attach(id, -1, PERF_RECORDER_CONTROL);
	struct request request;

	if (variant->lockdown)
		ASSERT_EQ(0, write_text(LOCKDOWN, "confidentiality"));
	become_nobody_with(variant->capabilities);
	if (variant->user_namespace && unshare(CLONE_NEWUSER))
		SKIP(return, "needs user namespaces");

	/* Anyone may see what exists. */
	EXPECT_EQ(id, atoi(recorder_text("id")));
	EXPECT_STREQ("running", recorder_text("state"));
	EXPECT_ERRNO(EACCES, write_text(MAX_KB, "1"));

	EXPECT_ERRNO(variant->read_error, try_open_file(NAME, "manifest"));
	EXPECT_ERRNO(variant->read_error, try_open_file(NAME, "image"));
	EXPECT_ERRNO(variant->read_error, try_attach(id, 0, 0));
	EXPECT_ERRNO(variant->read_error, try_attach(id, -1, 0));
	if (!variant->read_error)
		expect_read_only(attach(id, 0, 0));

	request_init(&request, NAME "-2", PERF_RECORDER_F_NO_SIDEBAND);
	EXPECT_ERRNO(error, try_create(&request));
	EXPECT_ERRNO(error, try_attach(id, 0, PERF_RECORDER_CONTROL));
	EXPECT_ERRNO(error, try_control(id, PERF_EVENT_IOC_DISABLE, 0));
	EXPECT_STREQ(error ? "running" : "stopped", recorder_text("state"));
	EXPECT_ERRNO(error, try_control(id, PERF_EVENT_IOC_ENABLE, 0));
	EXPECT_ERRNO(error, try_control(id, PERF_EVENT_IOC_GATE, PERF_GATE_OFF));
	EXPECT_ERRNO(error, try_control(id, PERF_EVENT_IOC_RESET, 0));
	EXPECT_ERRNO(error, try_control(id, PERF_EVENT_IOC_REMOVE_RECORDER, 0));
	EXPECT_ERRNO(error ? 0 : ENOENT, try_open_file(NAME, "id"));

	/* Under lockdown the teardown could not. */
	if (variant->lockdown)
		ioctl(cleanup, PERF_EVENT_IOC_REMOVE_RECORDER, 0);
}

TEST_HARNESS_MAIN
