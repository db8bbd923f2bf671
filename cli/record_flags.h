/* The flags of `record`, which `doctor` takes too. */
#pragma once

#include "cli/cli.h"
#include "record/kernel/host.h"
#include "record/options.h"

/* A zeroed one is ready. */
struct cli_record_flags {
	struct hwt_record_options options;
	struct hwt_host host;
	bool emulate, verbose, lists_registers;
	const char *kernel_only, *emulator_only; /* the last flag given that only that source has */
	const char *early_filter;		 /* from before any -e */
	HWT_VEC(char *) command_line;
	char own_folder[PATH_MAX];
};

/* Also describes the machine. */
enum hwt_status cli_record_flags_parse(struct cli_record_flags *flags,
				       const struct cli_command *command, int argc, char **argv,
				       struct hwt_error *err);
void cli_record_flags_fini(struct cli_record_flags *flags);

/* Without -e: the machine's trace PMU if it has one, in user space, with its finest timing. */
enum hwt_status cli_record_flags_choose_event(struct cli_record_flags *flags,
					      struct hwt_error *err);
