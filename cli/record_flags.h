/* Parses the options of `hwtrace record`, which `hwtrace doctor` takes too. */
#pragma once

#include "cli/cli.h"
#include "record/kernel/host.h"
#include "record/options.h"

/* A zeroed one is ready. */
struct cli_record_flags {
	struct hwt_record_options options;
	struct hwt_host host;
	bool emulate, verbose, lists_registers;

	/* The last option given that only the kernel, or only the emulator, can obey. */
	const struct cli_option *kernel_only, *emulator_only;

	const char *early_filter; /* a --filter that came before any -e */
	HWT_VEC(char *) command_line;
	char own_folder[PATH_MAX];
};

/* A command that takes these flags has these two as its `options` and `on_option`. */
extern const struct cli_option cli_record_options[];
void cli_record_flags_note_source(void *target, const struct cli_option *option);

/* Parses the command line, and reads what the machine offers into `host`. */
enum hwt_status cli_record_flags_parse(struct cli_record_flags *flags,
				       const struct cli_command *command, int argc, char **argv,
				       struct hwt_error *err);
void cli_record_flags_fini(struct cli_record_flags *flags);

/* Without -e: the machine's trace PMU if it has one, in user space, with its finest timing. */
enum hwt_status cli_record_flags_choose_event(struct cli_record_flags *flags,
					      struct hwt_error *err);
