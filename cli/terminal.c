#include "cli/terminal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

#define FIRST_DRAWING_DELAY (500 * HWT_NS_PER_MS)
#define REDRAW_INTERVAL (100 * HWT_NS_PER_MS)
#define BAR_WIDTH 30

static uint64_t next_drawing;
static bool is_drawn;

bool cli_has_colour(void)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(refusal && *refusal) &&
	       !(terminal && strcmp(terminal, "dumb") == 0);
}

void cli_show_progress(uint64_t done, uint64_t total)
{
	uint64_t now = hwt_now();
	double part = (double)done / (double)hwt_max(total, 1);

	if (!next_drawing)
		next_drawing = now + FIRST_DRAWING_DELAY;
	if (now < next_drawing)
		return;
	next_drawing = now + REDRAW_INTERVAL;
	is_drawn = true;
	fprintf(stderr, "\r[%-*.*s] %3.0f%%", BAR_WIDTH, (int)(BAR_WIDTH * part),
		"##############################", 100 * part);
}

void cli_hide_progress(void)
{
	if (is_drawn)
		fprintf(stderr, "\r%*s\r", BAR_WIDTH + 7, "");
	is_drawn = false;
}
