/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * Recorders: perf events that the kernel owns.
 *
 * See Documentation/userspace-api/perf_persistent.rst.
 */
#ifndef _UAPI_LINUX_PERF_PERSISTENT_H
#define _UAPI_LINUX_PERF_PERSISTENT_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PERF_RECORDER_NAME_LEN		32
#define PERF_RECORDER_MAX_EVENTS	4096
#define PERF_RECORDER_MAX_RING_SIZE	(1ULL << 30)

/* An attachment's attr.config1 is one of the first two. */
enum perf_recorder_ring {
	PERF_RECORDER_RING_DATA		= 0,
	PERF_RECORDER_RING_SIDEBAND	= 1,
	PERF_RECORDER_RING_AUX		= 2,
	PERF_RECORDER_NR_RINGS,		/* non-ABI */
};

/* An attachment's attr.config2 */
#define PERF_RECORDER_CONTROL		(1U << 0)

#define PERF_RECORDER_F_DISCARD		(1U << 0) /* keep the oldest records */
#define PERF_RECORDER_F_CALLCHAIN	(1U << 1)
#define PERF_RECORDER_F_DISABLED	(1U << 2) /* created stopped */
#define PERF_RECORDER_F_SOFT_DISABLE	(1U << 3) /* created with its gates closed */
#define PERF_RECORDER_F_FREEZE_PANIC	(1U << 4) /* an oops does not freeze it */
#define PERF_RECORDER_F_NO_SIDEBAND	(1U << 5)

/**
 * struct perf_recorder_event - one event of a new recorder
 * @attr: address of a struct perf_event_attr
 * @name: address of the name that readers show; a tracepoint keeps its own
 * @filter: address of a tracepoint filter, or 0
 */
struct perf_recorder_event {
	__aligned_u64	attr;
	__aligned_u64	name;
	__aligned_u64	filter;
};

/**
 * struct perf_recorder_attr - argument of PERF_EVENT_IOC_CREATE_RECORDER
 * @size: size of this struct
 * @flags: PERF_RECORDER_F_*
 * @name: the recorder's name, NUL-terminated
 * @data_size: bytes in each CPU's data ring, or 0 for the default
 * @aux_size: the same for the AUX buffer
 * @sideband_size: the same for the sideband ring
 * @cpus: address of a CPU list as text, or 0 for all CPUs
 * @events: address of an array of struct perf_recorder_event
 * @error: address of a buffer for the cause of a failure, as text, or 0
 * @nr_events: length of @events
 * @error_size: size of @error
 */
struct perf_recorder_attr {
	__u32		size;
	__u32		flags;
	char		name[PERF_RECORDER_NAME_LEN];
	__aligned_u64	data_size;
	__aligned_u64	aux_size;
	__aligned_u64	sideband_size;
	__aligned_u64	cpus;
	__aligned_u64	events;
	__aligned_u64	error;
	__u32		nr_events;
	__u32		error_size;
};

#define PERF_RECORDER_ATTR_SIZE_VER0	96

/*
 * For attachments with control. CREATE_RECORDER takes the address of a struct
 * perf_recorder_attr, needs an attachment to id 0 and returns the new id.
 * PERF_EVENT_IOC_ENABLE, _DISABLE and _RESET start, stop and clear a recorder.
 */
#define PERF_EVENT_IOC_CREATE_RECORDER	_IO('$', 13)
#define PERF_EVENT_IOC_REMOVE_RECORDER	_IO('$', 14)
#define PERF_EVENT_IOC_DELETE_PREVIOUS	_IO('$', 15)

/*
 * An image is a header and a run of sections, in the writer's byte order. Each
 * section starts on a multiple of 8 bytes. Readers skip types that they do not
 * know, and bytes after the part of a fixed-size payload that they know.
 */
#define PERF_IMAGE_MAGIC		0x31474d4946524550ULL	/* "PERFIMG1" */
#define PERF_IMAGE_VERSION		1

struct perf_image_header {
	__u64	magic;
	__u32	version;
	__u32	reserved;
};

struct perf_image_section {
	__u32	type;
	__u32	crc;	/* zlib's CRC-32 of this struct, with crc 0, and the payload */
	__u64	size;	/* of the payload, without padding */
};

/* In the order in which they appear. Types 1 to 7 are the manifest. */
enum perf_image_section_type {
	PERF_IMAGE_RECORDER	= 1,	/* struct perf_image_recorder */
	PERF_IMAGE_KERNEL	= 2,	/* struct perf_image_kernel */
	PERF_IMAGE_MODULE	= 3,	/* struct perf_image_module, one each */
	PERF_IMAGE_EVENT	= 4,	/* struct perf_image_event, one each */
	PERF_IMAGE_STRINGS	= 5,	/* text, as tracefs's printk_formats */
	PERF_IMAGE_AUX_PMU	= 6,	/* struct perf_image_aux_pmu */
	PERF_IMAGE_CPU_ID	= 7,	/* text: vendor,family,model,stepping on x86 */
	PERF_IMAGE_STATUS	= 8,	/* struct perf_image_status */
	PERF_IMAGE_TASKS	= 9,	/* struct perf_image_tasks */
	PERF_IMAGE_RING		= 10,	/* struct perf_image_ring, one each */
	PERF_IMAGE_END		= 11,	/* empty; an image without it is cut short */
};

struct perf_image_recorder {
	char	name[PERF_RECORDER_NAME_LEN];
	__u64	id;
	__u64	ring_size[3];	/* per CPU, by enum perf_recorder_ring */
	__u32	flags;		/* PERF_RECORDER_F_* */
	__u32	cpu_limit;	/* every CPU number is below this */
};

struct perf_image_kernel {
	__u64	text;		/* _text; _stext where there is none */
	__u64	stext;
	__u64	etext;
	__u64	end;		/* _end, which is above the init text */
	__u8	boot_id[16];	/* zero if the boot ended before it had one */
	__u8	build_id[20];
	__u32	page_size;
	__u32	long_size;
	__u32	reserved;
	char	release[72];
	char	version[72];
	char	machine[72];
	char	hostname[72];
};

struct perf_image_module {
	__u64	text;
	__u64	text_size;
	__u8	build_id[20];
	__u32	reserved;
	char	name[64];
};

enum perf_image_event_state {
	PERF_IMAGE_EVENT_OPEN		= 0,
	PERF_IMAGE_EVENT_PENDING	= 1,	/* its PMU or tracepoint is not there */
	PERF_IMAGE_EVENT_FAILED		= 2,
};

#define PERF_IMAGE_EVENT_F_SIDEBAND	(1U << 0) /* writes the sideband ring */
#define PERF_IMAGE_EVENT_F_AUX		(1U << 1) /* writes the AUX buffer */

/*
 * Every record has PERF_SAMPLE_IDENTIFIER, _TID and _TIME, and none has
 * PERF_SAMPLE_CPU, _ID or _STREAM_ID. A sample without PERF_SAMPLE_PERIOD has
 * the attr's period.
 */
struct perf_image_event {
	__u64	id;		/* in its records, on every CPU; counts from 1 */
	__u32	state;		/* enum perf_image_event_state */
	__u32	flags;		/* PERF_IMAGE_EVENT_F_* */
	__u32	error;		/* why it failed or, if open, missed an added CPU */
	__u32	attr_size;
	/*
	 * Then a struct perf_event_attr of attr_size bytes and three strings,
	 * each with its NUL: the name, the filter, and a tracepoint's format
	 * as tracefs shows it. A tracepoint's name is system:event.
	 */
};

struct perf_image_aux_pmu {
	__u64	time_zero;	/* as in struct perf_event_mmap_page */
	__u32	time_mult;
	__u16	time_shift;
	__u16	cap_user_time_zero;
	__u32	type;
	__u32	reserved;
	char	name[32];
	/* Then the PMU's sysfs files as lines of text: "format/tsc=config:10". */
};

enum perf_recorder_state {
	PERF_RECORDER_RUNNING	= 0,
	PERF_RECORDER_STOPPED	= 1,
	PERF_RECORDER_FROZEN	= 2,
};

enum perf_recorder_end {
	PERF_RECORDER_END_NONE		= 0,	/* live, or a reset that ran no code */
	PERF_RECORDER_END_OOPS		= 1,
	PERF_RECORDER_END_LOCKUP	= 2,
	PERF_RECORDER_END_PANIC		= 3,
	PERF_RECORDER_END_CRASH_KEXEC	= 4,
	PERF_RECORDER_END_SHUTDOWN	= 5,
};

struct perf_image_status {
	__u32	state;		/* enum perf_recorder_state */
	__u32	end;		/* enum perf_recorder_end */
	__u64	end_time;	/* on the records' clock; 0 with END_NONE */
	__u64	ref_time;	/* one instant, on the records' clock ... */
	__u64	ref_realtime;	/* ... and in ns since the epoch */
};

/* What was alive at @time. The sideband rings hold what changed since. */
struct perf_image_tasks {
	__u64	time;
	__u64	omitted;	/* names, mappings and symbols left out */
	/* Then COMM, MMAP2 and KSYMBOL records, with no sample_id. */
};

#define PERF_IMAGE_RING_F_BACKWARD	(1U << 0) /* the newest record is first */
#define PERF_IMAGE_RING_F_WRAPPED	(1U << 1) /* older data was overwritten */
#define PERF_IMAGE_RING_F_DAMAGED	(1U << 2) /* cut at a bad record or position */
#define PERF_IMAGE_RING_F_GATE_CLOSED	(1U << 3) /* live images only */

struct perf_image_ring {
	__u32	cpu;
	__u16	kind;		/* enum perf_recorder_ring */
	__u16	flags;		/* PERF_IMAGE_RING_F_* */
	__u64	head;		/* data_head or aux_head when it was read */
	__u64	used;		/* bytes that the ring holds */
	__u64	lost;		/* lost records that no LOST record reports yet */
	__u64	total_lost;	/* since the last clear; live images only */
	/*
	 * Then @used bytes: whole records, or the AUX trace with its oldest
	 * byte first. The "manifest" file leaves them out.
	 */
};

/*
 * What a recorder keeps current in memory, for a crash dump's reader and for
 * the next boot. All addresses are physical. VMCOREINFO's PERF_PERSISTENT=
 * gives the directory's, in hex; a mem= region starts with a root.
 */
#define PERF_IMAGE_DIRECTORY_MAGIC	0x3152494446524550ULL	/* "PERFDIR1" */
#define PERF_IMAGE_ROOT_MAGIC		0x31544f5246524550ULL	/* "PERFROT1" */
#define PERF_IMAGE_MAX_RECORDERS	256

struct perf_image_directory {
	struct perf_image_header	header;
	__u64				root[PERF_IMAGE_MAX_RECORDERS];	/* 0: unused */
};

/* Bytes that start at @addr or, if that is 0, fill the pages in the array at @pages. */
struct perf_image_extent {
	__u64	size;
	__u64	addr;
	__u64	pages;
};

/* Sections, as in an image. A new copy is whole before @active names it. */
struct perf_image_blob {
	__u64				active;
	struct perf_image_extent	copy[2];
};

/*
 * The user page has the ring's head and tail. @reserved and @lost are the
 * addresses of two words of long_size bytes. The first is the head with writes
 * in progress included, which may have overwritten the oldest records; the
 * second is perf_image_ring::lost. For AUX, @lost is 0 and @reserved leads to a
 * __u32 that is not 0 while the trace runs, and so is ahead of its head.
 */
struct perf_image_ring_ref {
	struct perf_image_extent	bytes;	/* size 0: no such ring */
	__u64				user_page;
	__u64				reserved;
	__u64				lost;
};

struct perf_image_cpu {
	struct perf_image_ring_ref	ring[3];	/* by enum perf_recorder_ring */
};

struct perf_image_root {
	struct perf_image_header	header;
	__u64				addr;		/* of this struct */
	__u32				flags;		/* PERF_RECORDER_F_* */
	__u32				cpu_limit;
	__u32				page_size;
	__u32				long_size;
	struct perf_image_status	status;
	struct perf_image_blob		manifest;
	struct perf_image_blob		tasks;		/* empty without sideband */
	struct perf_image_cpu		cpu[];		/* cpu_limit of them */
};

#endif /* _UAPI_LINUX_PERF_PERSISTENT_H */
