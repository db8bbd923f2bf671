#include "analysis/entries.h"

static bool add(struct hwt_entries *entries, struct hwt_entry more)
{
	struct hwt_entry *entry = hwt_map_obtain(&entries->by_function, more.function->id, 0,
						 &entries->arena, sizeof(*entry));

	if (entry)
		*entry = (struct hwt_entry){ more.function, more.image, entry->runs + more.runs,
					     entry->branches + more.branches };
	return entry;
}

static bool keep_last_run(struct hwt_entries *entries, const struct hwt_run *run, uint64_t end)
{
	struct hwt_run *kept =
		hwt_map_obtain(&entries->last_runs, (uintptr_t)run->start.image->whole, end,
			       &entries->arena, sizeof(*kept));

	if (kept)
		*kept = *run;
	return kept;
}

bool hwt_entries_add_run(struct hwt_entries *entries, const struct hwt_run *run,
			 struct hwt_symbolized found, uint64_t times)
{
	bool is_last = run->start.image && run->start.offset + run->size >= found.until;

	if (is_last && !keep_last_run(entries, run, found.until))
		return false;
	return !found.is_entry ||
	       add(entries, (struct hwt_entry){ found.function, run->start.image, times, 0 });
}

bool hwt_entries_add_branch(struct hwt_entries *entries, const struct hwt_location *to,
			    struct hwt_symbolized found, uint64_t times)
{
	return !found.is_entry ||
	       add(entries, (struct hwt_entry){ found.function, to->image, 0, times });
}

bool hwt_entries_merge(struct hwt_entries *entries, const struct hwt_entries *more)
{
	bool fits = true;

	hwt_map_each(item, &more->by_function)
		fits = fits && add(entries, *(const struct hwt_entry *)item->value);
	hwt_map_each(item, &more->last_runs)
		fits = fits && keep_last_run(entries, item->value, item->key[1]);
	return fits;
}

/* Hand-written code may run on into the next symbol, which is no call. */
static bool is_fallen_into(const struct hwt_entries *entries, const struct hwt_function *function)
{
	uint64_t start = function->symbol->start;
	const struct hwt_run *run =
		hwt_map_get(&entries->last_runs, (uintptr_t)function->image, start);
	struct hwt_insn last = { 0 };

	if (!run)
		return false;

	struct hwt_cursor code = hwt_image_code(run->start.image, run->start.offset);
	for (uint64_t at = run->start.offset; at < start; at += last.size) {
		if (!hwt_insn_next(&code, run->mode, &last))
			return true;
	}
	return last.exit == HWT_EXIT_CONDITIONAL || last.exit >= HWT_EXIT_WAYPOINT ||
	       last.can_be_skipped ||
	       last.flags == (HWT_BRANCH | HWT_BRANCH_CALL | HWT_BRANCH_SYSCALL);
}

/* Nor is the start of a program. The lowest bit of a Thumb entry point is set. */
static bool starts_program(const struct hwt_function *function)
{
	const struct hwt_elf *file = &function->image->found.elf;
	uint64_t entry = file->machine == EM_ARM ? file->entry & ~HWT_BIT(0) : file->entry;

	return function->image->kind == HWT_IMAGE_FILE && function->symbol->start == entry;
}

uint64_t hwt_calls_without_branch(const struct hwt_entries *entries, const struct hwt_entry *entry)
{
	if (entry->runs <= entry->branches || starts_program(entry->function) ||
	    is_fallen_into(entries, entry->function))
		return 0;
	return entry->runs - entry->branches;
}

void hwt_entries_fini(struct hwt_entries *entries)
{
	hwt_map_fini(&entries->by_function);
	hwt_map_fini(&entries->last_runs);
	hwt_arena_fini(&entries->arena);
}
