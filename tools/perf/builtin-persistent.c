// SPDX-License-Identifier: GPL-2.0
/* perf persistent: the command line for recorders, the perf events that the kernel owns. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <subcmd/parse-options.h>
#include "builtin.h"
#include "util/bpf_gate.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/parse-events.h"
#include "util/persistent/commands.h"
#include "util/persistent/output.h"
#include "util/persistent/recorder.h"

#define OPT_VERBOSE OPT_INCR('v', "verbose", &verbose, "be more verbose")

#define OPT_SOURCE(source)								\
	OPT_BOOLEAN(0, "previous", &(source)->previous, "read the previous boot's image"),	\
	OPT_STRING(0, "image", &(source)->image, "file",					\
		   "read an image, or a copy of a mem= region"),				\
	OPT_STRING(0, "vmcore", &(source)->vmcore, "file", "read a crash dump"),		\
	OPT_BOOLEAN(0, "force", &(source)->force, "use sections with a wrong checksum")

#define OPT_SAVE(options)								\
	OPT_BOOLEAN('f', "follow", &(options)->follow, "go on as records arrive"),	\
	OPT_BOOLEAN('q', "quiet", &quiet, "show only errors and damage")

struct subcommand {
	const char	*name;
	const char	*usage;
	int		(*run)(const struct subcommand *self, int argc, const char **argv);
	unsigned long	request;
};

/* Leaves from @least to @most words in @argv, and a NULL. */
static int parse(const struct subcommand *self, int argc, const char **argv,
		 const struct option *options, int least, int most)
{
	const char * const usage[] = { self->usage, NULL };

	argc = parse_options(argc, argv, options, usage, 0);
	if (argc > most)
		return persistent__error("unexpected '%s'; usage: %s", argv[most], self->usage);
	if (argc < least)
		return persistent__error("too few arguments; usage: %s", self->usage);
	argv[argc] = NULL;
	return 0;
}

static int run_list(const struct subcommand *self, int argc, const char **argv)
{
	struct source source = {};
	bool json = false;
	const struct option options[] = {
		OPT_BOOLEAN('j', "json", &json, "print JSON"),
		OPT_SOURCE(&source),
		OPT_END()
	};

	if (parse(self, argc, argv, options, 0, 1))
		return -1;
	source.name = argv[0];
	return persistent__list(&source, json);
}

static int run_create(const struct subcommand *self, int argc, const char **argv)
{
	struct create_options create = { .evlist = evlist__new() };
	struct parse_events_option_args events = { .evlistp = &create.evlist };
	const struct option options[] = {
		OPT_CALLBACK('e', "event", &events, "event", "what to record, as for perf record",
			     parse_events_option),
		OPT_CALLBACK(0, "filter", &create.evlist, "filter", "filter for the last event",
			     parse_filter),
		OPT_BOOLEAN('g', "callchain", &create.callchain, "record call chains"),
		OPT_STRING('F', "freq", &create.freq, "hz", "sample at this frequency"),
		OPT_STRING('c', "count", &create.count, "n", "sample every n events"),
		OPT_STRING('C', "cpus", &create.cpus, "list", "record only on these CPUs"),
		OPT_STRING(0, "size", &create.size, "bytes", "data ring per CPU"),
		OPT_STRING(0, "aux-size", &create.aux_size, "bytes", "AUX buffer per CPU"),
		OPT_STRING(0, "sideband-size", &create.sideband_size, "bytes",
			   "sideband ring per CPU; 0 for none"),
		OPT_STRING(0, "mode", &create.mode, "overwrite|discard",
			   "keep the newest or the oldest records"),
		OPT_STRING(0, "freeze", &create.freeze, "oops|panic", "what stops the recorder"),
		OPT_BOOLEAN(0, "disabled", &create.disabled, "create it stopped"),
		OPT_BOOLEAN(0, "soft-disable", &create.soft_disable,
			    "create it with its gate closed"),
		OPT_TRIGGERS("gate-on", &create.gate_on, "open the gate at this event"),
		OPT_TRIGGERS("gate-off", &create.gate_off, "close the gate at this event"),
		OPT_VERBOSE,
		OPT_END()
	};
	int ret;

	if (!create.evlist)
		return persistent__nomem();
	ret = parse(self, argc, argv, options, 1, 1) ?: persistent__create(argv[0], &create);
	evlist__put(create.evlist);
	free(create.gate_on);
	free(create.gate_off);
	return ret;
}

static const struct option no_options[] = { OPT_END() };

static int run_control(const struct subcommand *self, int argc, const char **argv)
{
	struct recorder recorder;

	return parse(self, argc, argv, no_options, 1, 1) ?: recorder__find(&recorder, argv[0]) ?:
	       recorder__control(&recorder, self->name, self->request, 0);
}

/* The previous boot's image goes with its recorder, and may be all there is of a crash. */
static int check_no_crash(const char *name)
{
	struct image image;
	int ret = recorder__open_image(name, "previous", &image);

	if (ret == ENOENT)
		return 0;
	if (ret)
		return ret < 0 ? -1 : recorder__open_error(name, "previous", ret);
	if (image.status.end != PERF_RECORDER_END_SHUTDOWN)
		ret = persistent__error("'%s' has an image of the previous boot (%s); %s", name,
					image__end_name(&image), "'archive' or 'forget' it first");
	image__close(&image);
	return ret;
}

static int run_remove(const struct subcommand *self, int argc, const char **argv)
{
	struct recorder recorder;

	if (parse(self, argc, argv, no_options, 1, 1) || recorder__find(&recorder, argv[0]) ||
	    check_no_crash(recorder.name) ||
	    recorder__control(&recorder, self->name, self->request, 0))
		return -1;
	bpf_gate__unpin_recorder(recorder.name, recorder.id);
	return 0;
}

static int run_gate(const struct subcommand *self, int argc, const char **argv)
{
	struct recorder recorder;
	bool on;

	if (parse(self, argc, argv, no_options, 2, 2))
		return -1;
	on = !strcasecmp(argv[1], "on");
	if (!on && strcasecmp(argv[1], "off"))
		return persistent__error("bad gate state '%s': give on or off", argv[1]);
	return recorder__find(&recorder, argv[0]) ?:
	       recorder__control(&recorder, self->name, self->request,
				 on ? PERF_GATE_ON : PERF_GATE_OFF);
}

static int check_follow(const struct source *source, const struct save_options *save)
{
	if (save->follow && !source__is_live(source))
		return persistent__error("only a live recorder can be followed");
	if (save->follow && save->standalone)
		return persistent__error("give only one of --follow and --standalone");
	return 0;
}

static bool same_file(const char *a, const char *b)
{
	struct stat x, y;

	return a && !stat(a, &x) && !stat(b, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

static int run_save(const struct subcommand *self, int argc, const char **argv)
{
	struct save_options save = { .announce = true };
	const char *path = "perf.data", *time = NULL;
	struct source source = {};
	char old[PATH_MAX];
	struct output out;
	const struct option options[] = {
		OPT_STRING('o', "output", &path, "file", "where to write; - for standard output"),
		OPT_STRING(0, "time", &time, "start,stop",
			   "keep only the samples of this span, in seconds after boot"),
		OPT_BOOLEAN_SET(0, "standalone", &save.standalone, &save.standalone_set,
				"include the kernel symbols that the samples use"),
		OPT_SAVE(&save),
		OPT_SOURCE(&source),
		OPT_END()
	};

	if (parse(self, argc, argv, options, 0, 1) || check_follow(&source, &save))
		return -1;
	if (time && save.follow)
		return persistent__error("give only one of --follow and --time");
	if (time && perf_time__parse_str(&save.time, time))
		return persistent__error("bad --time '%s': give seconds, as in 2.5,4 or 2.5,",
					 time);
	if (same_file(source.image ?: source.vmcore, path))
		return persistent__error("%s is both the input and the output", path);
	source.name = argv[0];
	output__catch_signals();
	if (output__open(&out, path, save.follow))
		return -1;
	scnprintf(old, sizeof(old), "%s.old", out.path);
	out.backup = same_file(source.image ?: source.vmcore, old) ? OUTPUT_BACKUP_ALL :
								     OUTPUT_BACKUP_LAST;
	return persistent__save(&source, &out, &save);
}

/* Run perf script on @input, with the user's @argv. */
static int script(const char *input, int argc, const char **argv)
{
	const char **words = calloc(argc + 4, sizeof(*words));
	int ret;

	if (!words)
		return persistent__nomem();
	words[0] = "script";
	words[1] = "-i";
	words[2] = input;
	memcpy(words + 3, argv, argc * sizeof(*words));
	ret = cmd_script(argc + 3, words);
	free(words);
	return ret ? -1 : 0;
}

static int script_saved(const struct source *source, const struct save_options *save,
			int argc, const char **argv)
{
	int ret, fd = memfd_create("perf.data", MFD_CLOEXEC);
	struct output out;
	char path[32];

	if (fd < 0)
		return persistent__error("cannot create a temporary file: %m");
	scnprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	ret = output__open_fd(&out, dup(fd), "a temporary file", true) ?:
	      persistent__save(source, &out, save);
	if (ret >= 0)
		ret = script(path, argc, argv) ?: ret;
	close(fd);
	return ret;
}

/* The child prints. It leaves signals to the follower, and ends when the stream does. */
static int script_followed(const struct source *source, const struct save_options *save,
			   int argc, const char **argv)
{
	struct output out;
	int fds[2], status, ret;
	sigset_t signals;
	pid_t child;

	if (pipe2(fds, O_CLOEXEC))
		return persistent__error("cannot create a pipe: %m");
	child = fork();
	if (!child) {
		sigemptyset(&signals);
		sigaddset(&signals, SIGINT);
		sigaddset(&signals, SIGTERM);
		sigprocmask(SIG_BLOCK, &signals, NULL);
		close(fds[1]);
		setlinebuf(stdout);
		setenv("PERF_PAGER", "cat", 1);
		/* If the follower cannot start, it has said why. */
		if (poll(&(struct pollfd) { fds[0], POLLIN, 0 }, 1, -1) < 0 ||
		    ioctl(fds[0], FIONREAD, &ret) || !ret)
			exit(0);
		exit(dup2(fds[0], STDIN_FILENO) < 0 || script("-", argc, argv));
	}
	close(fds[0]);
	if (child < 0) {
		persistent__error("cannot fork: %m");
		close(fds[1]);
		return -1;
	}

	output__catch_signals();
	output__catch_signal(SIGCHLD);
	ret = output__open_fd(&out, fds[1], "to perf script", false) ?:
	      persistent__save(source, &out, save);
	return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 || status ? -1 : ret;
}

static int run_script(const struct subcommand *self, int argc, const char **argv)
{
	struct save_options save = {};
	struct source source = {};
	const struct option options[] = {
		OPT_SAVE(&save),
		OPT_SOURCE(&source),
		OPT_END()
	};
	int own = 0, rest;

	while (own < argc && strcmp(argv[own], "--"))
		own++;
	rest = min(own + 1, argc);
	if (parse(self, own, argv, options, 0, 1) || check_follow(&source, &save))
		return -1;
	source.name = argv[0];
	return (save.follow ? script_followed : script_saved)(&source, &save, argc - rest,
							      argv + rest);
}

static int run_archive(const struct subcommand *self, int argc, const char **argv)
{
	const char *dir = "/var/lib/perf-persistent";
	const struct option options[] = {
		OPT_STRING('d', "dir", &dir, "directory", "where to keep the images"),
		OPT_END()
	};

	return parse(self, argc, argv, options, 0, 0) ?: persistent__archive(dir);
}

#define SUBCOMMAND(name, arguments, run, request) \
	{ name, "perf persistent " name " " arguments, run, request }

static const struct subcommand subcommands[] = {
	SUBCOMMAND("list", "[<name>] [<options>]", run_list, 0),
	SUBCOMMAND("create", "<name> -e <event>... [<options>]", run_create, 0),
	SUBCOMMAND("start", "<name>", run_control, PERF_EVENT_IOC_ENABLE),
	SUBCOMMAND("stop", "<name>", run_control, PERF_EVENT_IOC_DISABLE),
	SUBCOMMAND("clear", "<name>", run_control, PERF_EVENT_IOC_RESET),
	SUBCOMMAND("gate", "<name> on|off", run_gate, PERF_EVENT_IOC_GATE),
	SUBCOMMAND("remove", "<name>", run_remove, PERF_EVENT_IOC_REMOVE_RECORDER),
	SUBCOMMAND("save", "[<name>] [<options>]", run_save, 0),
	SUBCOMMAND("script", "[<name>] [<options>] [-- <perf script options>]", run_script, 0),
	SUBCOMMAND("archive", "[<options>]", run_archive, 0),
	SUBCOMMAND("forget", "<name>", run_control, PERF_EVENT_IOC_DELETE_PREVIOUS),
};

int cmd_persistent(int argc, const char **argv)
{
	const char *names[ARRAY_SIZE(subcommands) + 1] = {};
	const char *usage[ARRAY_SIZE(subcommands) + 1] = {};

	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++) {
		names[i] = subcommands[i].name;
		usage[i] = subcommands[i].usage;
	}
	argc = parse_options_subcommand(argc, argv, no_options, names, usage,
					PARSE_OPT_STOP_AT_NON_OPTION);
	if (!argc)
		usage_with_options(usage, no_options);

	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++) {
		if (!strcmp(argv[0], names[i]))
			return abs(subcommands[i].run(&subcommands[i], argc, argv));
	}
	usage_with_options_msg(usage, no_options, "unknown subcommand '%s'", argv[0]);
}
