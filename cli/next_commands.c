#include "cli/next_commands.h"

static void put_flag(struct hwt_buffer *out, const struct cli_option *option, const char *argument)
{
	if (option->letter)
		hwt_buffer_printf(out, " -%c", option->letter);
	else
		hwt_buffer_printf(out, " --%s", option->name);
	if (option->argument) {
		hwt_buffer_u8(out, ' ');
		cli_put_shell_word(out, argument);
	}
}

void cli_next_commands_note(struct cli_next_commands *next, const struct cli_option *option,
			    const char *argument)
{
	if (option->tag != CLI_LEAVES_RESULT)
		put_flag(&next->for_function, option, argument);
	if (option->tag == CLI_ALWAYS_REPEATED)
		put_flag(&next->for_call, option, argument);
}

void cli_put_next_commands(struct cli_next_commands *next, const struct hwt_latency *latency,
			   struct hwt_buffer *out)
{
	if (!latency->slowest.count)
		return;
	hwt_buffer_u8(out, '\n');
	if (latency->whole > 1)
		hwt_buffer_printf(out,
				  "To see where the slowest call parted from the median one:\n  "
				  "hwtrace diff%s\n",
				  hwt_buffer_string(&next->for_function));
	hwt_buffer_printf(
		out, "To see what the slowest call did:\n  hwtrace report --children%s --call %s\n",
		hwt_buffer_string(&next->for_call),
		hwt_call_id_text(hwt_call_id_of(&latency->slowest.items->call)).text);
	out->failed |= next->for_function.failed || next->for_call.failed;
}

void cli_next_commands_fini(struct cli_next_commands *next)
{
	hwt_buffer_fini(&next->for_function);
	hwt_buffer_fini(&next->for_call);
}
