/*
 * A diff as text. For two calls it ends with where they parted, as that is what a terminal shows.
 */
#include <stdio.h>

#include "base/numbers.h"
#include "format/diff.h"
#include "symbols/scope.h"
#include "symbols/source.h"

/* The rest are seldom more than noise. */
#define MOST_PARTINGS 3

#define COLUMNS "%13s %13s %13s  "

struct printer {
	const struct hwt_diff *diff;
	size_t top;
	const struct hwt_palette *palette;
	struct hwt_buffer *out;
};

typedef struct hwt_grouped spell_fn(uint64_t number);

static void put_numbers(const struct printer *p, spell_fn *spell, uint64_t before, uint64_t after)
{
	char change[sizeof(struct hwt_grouped) + 1];

	snprintf(change, sizeof(change), "%s%s",
		 after > before	  ? "+"
		 : after < before ? "-"
				  : "",
		 spell(hwt_distance(before, after)).text);
	hwt_buffer_printf(p->out, COLUMNS, change, spell(before).text, spell(after).text);
}

static void put_heading(const struct printer *p, const char *last_column)
{
	hwt_buffer_printf(p->out, "\n%s" COLUMNS "%s%s\n", p->palette->heading, "change", "before",
			  "after", last_column, p->palette->plain);
}

static void put_name(const struct printer *p, const struct hwt_function *function)
{
	hwt_buffer_text(p->out, p->palette->name);
	hwt_buffer_name(p->out, hwt_function_signature(function));
	hwt_buffer_text(p->out, p->palette->plain);
}

/* ---- What is compared ---- */

static void put_time(const struct printer *p, const struct hwt_cost *cost)
{
	hwt_buffer_printf(p->out, " in %s", hwt_duration(hwt_cost_time(cost)).text);
	if (cost->switched_out || cost->untraced)
		hwt_buffer_printf(p->out, " (%s switched out, %s untraced)",
				  hwt_duration(cost->switched_out).text,
				  hwt_duration(cost->untraced).text);
}

static void put_subject(const struct printer *p, enum hwt_side side)
{
	const struct hwt_diff *diff = p->diff;
	const struct hwt_diff_subject *subject = &diff->subjects[side];
	const struct hwt_measured_call *call = &subject->call;

	hwt_buffer_printf(p->out, "%-8s", hwt_side_name(side));
	if (call->function) {
		hwt_buffer_printf(p->out, "call %s to ",
				  hwt_call_id_text(hwt_call_id_of(call)).text);
		put_name(p, call->function);
	} else {
		hwt_buffer_name(p->out, subject->input);
	}
	if (diff->chosen_from)
		hwt_buffer_printf(p->out, ", the %s of %s",
				  side == HWT_BEFORE ? "median" : "slowest",
				  hwt_group_digits(diff->chosen_from).text);
	hwt_buffer_printf(p->out, ": %s instruction%s",
			  hwt_group_digits(subject->instructions).text,
			  hwt_plural(subject->instructions));
	if (call->function && diff->sort == HWT_SORT_TIME)
		put_time(p, &call->cost);
	if (subject->gaps)
		hwt_buffer_printf(p->out, ", %sand %s gap%s%s", p->palette->warning,
				  hwt_group_digits(subject->gaps).text, hwt_plural(subject->gaps),
				  p->palette->plain);
	hwt_buffer_u8(p->out, '\n');
}

/* ---- Functions ---- */

static void put_change(const struct printer *p, const struct hwt_function_change *change)
{
	const struct hwt_function *function = change->function;

	put_numbers(p, hwt_group_digits, change->instructions[HWT_BEFORE],
		    change->instructions[HWT_AFTER]);
	put_name(p, function);
	if (change->has_namesake && function->source_file) {
		hwt_buffer_u8(p->out, '@');
		hwt_buffer_name(p->out, basename(function->source_file));
	}
	hwt_buffer_printf(p->out, " %s(", p->palette->faint);
	hwt_buffer_name(p->out, basename(hwt_function_file(function)));
	hwt_buffer_printf(p->out, ")%s\n", p->palette->plain);
}

static void put_rest(const struct printer *p, size_t shown, size_t count)
{
	if (shown < count)
		hwt_buffer_printf(p->out, COLUMNS "... and %zu more\n", "", "", "", count - shown);
}

static void put_changes(const struct printer *p)
{
	const struct hwt_function_changes *changes = &p->diff->changes;
	size_t count = 0;

	while (count < changes->count && hwt_change_size(&changes->items[count]))
		count++;
	if (!count) {
		hwt_buffer_text(p->out, "\nEach function ran the same number of instructions.\n");
		return;
	}
	put_heading(p, "function");
	for (size_t i = 0; i < hwt_min(p->top, count); i++)
		put_change(p, &changes->items[i]);
	put_rest(p, p->top, count);
}

/* ---- Partings ---- */

static void put_line(const struct printer *p, const struct hwt_source_line *source)
{
	hwt_buffer_name(p->out, basename(source->file));
	hwt_buffer_printf(p->out, ":%u", source->line);
}

/* Without a line table, the offset in the file has to do. */
static void put_place(const struct printer *p, const struct hwt_location *location)
{
	struct hwt_source_line source = hwt_source_at(location->image, location->offset);

	if (source.file) {
		put_line(p, &source);
	} else {
		hwt_buffer_name(p->out, basename(hwt_function_file(hwt_function_at(location))));
		hwt_buffer_printf(p->out, "+%#" PRIx64, location->offset);
	}
}

/* The line is that of the innermost function, so this names it even without inlined frames. */
static void put_branch(const struct printer *p, const struct hwt_location *branch)
{
	const struct hwt_scope *scope = hwt_scope_at(branch->image, branch->offset).scope;

	put_place(p, branch);
	hwt_buffer_text(p->out, " in ");
	put_name(p, scope->function);
	if (!scope->caller)
		return;
	scope = hwt_scope_at_depth(scope, 1);
	hwt_buffer_text(p->out, ", inlined");
	if (scope->call_site.file) {
		hwt_buffer_text(p->out, " at ");
		put_line(p, &scope->call_site);
	}
	hwt_buffer_text(p->out, " in ");
	put_name(p, scope->caller->function);
}

static void put_detour(const struct printer *p, const struct hwt_detour *detour, enum hwt_side side)
{
	hwt_buffer_printf(p->out, COLUMNS "  %s ", "", "", "", hwt_side_name(side));
	if (detour->callee) {
		struct hwt_location call = hwt_last_instruction(detour->before_callee);

		hwt_buffer_text(p->out, "calls ");
		put_name(p, detour->callee);
		hwt_buffer_text(p->out, " at ");
		put_place(p, &call);
	} else if (detour->start.image) {
		hwt_buffer_text(p->out, "goes to ");
		put_place(p, &detour->start);
	} else {
		hwt_buffer_text(p->out, "ends");
	}
	hwt_buffer_u8(p->out, '\n');
}

static void put_parting(const struct printer *p, const struct hwt_parting *parting)
{
	static const char *const causes[] = { [HWT_PATH_UNBROKEN] = "",
					      [HWT_PATH_GAP] = "in a gap after ",
					      [HWT_PATH_UNTRACED] = "in untraced code after ",
					      [HWT_PATH_INTERRUPT] =
						      "an interrupt or signal after " };
	enum hwt_sort sort = p->diff->sort;

	put_numbers(p, sort == HWT_SORT_TIME ? hwt_duration : hwt_group_digits,
		    hwt_slowness(&parting->detours[HWT_BEFORE].cost, sort),
		    hwt_slowness(&parting->detours[HWT_AFTER].cost, sort));
	hwt_buffer_text(p->out, causes[parting->cause]);
	put_branch(p, &parting->branch);
	if (parting->times > 1)
		hwt_buffer_printf(p->out, " (%s times)", hwt_group_digits(parting->times).text);
	hwt_buffer_u8(p->out, '\n');
}

static void put_partings(const struct printer *p)
{
	const struct hwt_partings *partings = &p->diff->partings;
	size_t shown = hwt_min(hwt_min(p->top, MOST_PARTINGS), partings->list.count);

	put_heading(p, "where they part, until they meet again");
	for (size_t i = 0; i < shown; i++) {
		put_parting(p, partings->list.items[i]);
		hwt_each_side(side) {
			if (!i)
				put_detour(p, &partings->list.items[i]->detours[side], side);
		}
	}
	put_rest(p, shown, partings->list.count);
}

static void put_verdict(const struct printer *p)
{
	const struct hwt_partings *partings = &p->diff->partings;
	const struct hwt_diff_subject *subjects = p->diff->subjects;

	if (partings->first) {
		hwt_buffer_text(p->out, "\nThey first part at ");
		put_branch(p, &partings->first->branch);
		hwt_buffer_text(p->out, ".\n");
	} else if (partings->start_apart) {
		hwt_buffer_text(
			p->out,
			"\nThey start in different code, so they have no path in common.\n");
	} else if (partings->list.count) {
		hwt_buffer_text(p->out, "\nThey part at no branch that the trace shows.\n");
	} else {
		hwt_buffer_printf(p->out, "\nThey take the same path%s%s.\n",
				  subjects[HWT_BEFORE].gaps || subjects[HWT_AFTER].gaps
					  ? " as far as the trace shows"
					  : "",
				  subjects[HWT_BEFORE].instructions !=
						  subjects[HWT_AFTER].instructions
					  ? ", apart from interrupts and signal handlers"
					  : "");
	}
}

void hwt_diff_text(const struct hwt_diff *diff, size_t top, const struct hwt_palette *palette,
		   struct hwt_buffer *out)
{
	const struct printer p = { diff, top, palette, out };

	hwt_each_side(side)
		put_subject(&p, side);
	put_changes(&p);
	if (diff->partings.list.count)
		put_partings(&p);
	if (hwt_diff_is_of_calls(diff))
		put_verdict(&p);
}
