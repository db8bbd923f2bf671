#include "flow/survey/excerpt.h"

#include "flow/survey/surveying.h"

/* In instructions. If each were a run of its own, an excerpt would take 10 MiB. */
#define LENGTH HWT_BIT(17)

void hwt_excerpts_fini(struct hwt_excerpts *excerpts)
{
	for (size_t i = 0; i < HWT_COUNT(excerpts->kept); i++) {
		hwt_vec_fini(&excerpts->kept[i].runs);
		hwt_arena_fini(&excerpts->kept[i].returns);
	}
	hwt_function_cache_fini(&excerpts->functions);
}

struct builder {
	struct hwt_excerpt *excerpt;
	struct hwt_function_cache *functions;
	const struct hwt_surveyed_thread *thread;
	size_t next_checkpoint;

	const struct hwt_return *returns; /* NULL before the first checkpoint */
	struct hwt_return *spare;	  /* a list of those that no run refers to */
	uint64_t next_address, next_instruction;
	bool out_of_memory;
};

static void pass_checkpoints(struct builder *b, uint64_t end)
{
	const struct hwt_checkpoint *checkpoints = b->thread->checkpoints.items;

	while (b->next_checkpoint < b->thread->checkpoints.count &&
	       checkpoints[b->next_checkpoint].instruction < end)
		b->returns = checkpoints[b->next_checkpoint++].returns;
}

static void take_run(void *context, const struct hwt_numbered_run *run)
{
	struct builder *b = context;

	b->next_address = run->run.start.address + run->run.size;
	b->next_instruction = run->first + run->run.insns;
	if (run->first >= b->excerpt->end)
		return;
	pass_checkpoints(b, run->first + 1);

	const struct hwt_return *returns = b->returns;
	pass_checkpoints(b, b->next_instruction);
	if (b->next_instruction > b->excerpt->first)
		b->out_of_memory |= !hwt_vec_push(
			&b->excerpt->runs,
			(struct hwt_excerpt_run){ *run, returns ? returns : b->returns });
}

static void push(struct builder *b)
{
	struct hwt_return *made =
		b->spare ? b->spare : hwt_arena_alloc(&b->excerpt->returns, sizeof(*made));

	if (!made) {
		b->out_of_memory = true;
		return;
	}
	b->spare = (struct hwt_return *)made->outer;
	*made = (struct hwt_return){ b->returns, b->next_address, HWT_RETURN_TO_CALLER, true };
	b->returns = made;
}

static void pop(struct builder *b)
{
	struct hwt_return *top = (struct hwt_return *)b->returns;

	b->returns = top->outer;
	if (top->is_temporary && !b->excerpt->runs.count) {
		top->outer = b->spare;
		b->spare = top;
	}
}

static void take_branch(void *context, const struct hwt_branch *branch)
{
	struct builder *b = context;

	if (!b->returns || b->next_instruction >= b->excerpt->end)
		return;
	if (hwt_branch_pushes(branch, b->next_address, b->functions))
		push(b);
	else if (b->returns->kind == HWT_RETURN_TO_CALLER &&
		 hwt_branch_pops(branch, b->returns->address))
		pop(b);
}

static enum hwt_status load(struct hwt_excerpts *excerpts, struct hwt_excerpt *excerpt,
			    const struct hwt_surveyed_thread *thread, uint64_t instruction,
			    struct hwt_error *err)
{
	const struct hwt_slice *slice = hwt_slice_of(thread, instruction);
	struct builder b = { excerpt, &excerpts->functions, thread, .returns = NULL };

	excerpt->slice = NULL;
	excerpt->first = instruction - (instruction - slice->first) % LENGTH;
	excerpt->end = hwt_min(excerpt->first + LENGTH, slice->end);
	excerpt->pass = excerpts->survey->passes;
	excerpt->runs.count = 0;
	hwt_arena_fini(&excerpt->returns);
	if (slice->first)
		b.next_checkpoint =
			hwt_vec_rank(&thread->checkpoints, instruction, slice->first - 1);
	HWT_TRY(hwt_slice_visit(excerpts->survey->flow, slice,
				(struct hwt_slice_visitor){ &b, take_run, take_branch }, err));
	if (b.out_of_memory)
		return hwt_no_memory(err);
	if (b.next_instruction != slice->end)
		return hwt_fail(err, HWT_ERR_CORRUPT, "%s changed while it was being read",
				excerpts->survey->flow->recording->input.path);
	excerpt->slice = slice;
	return HWT_OK;
}

static enum hwt_status obtain(struct hwt_excerpts *excerpts,
			      const struct hwt_surveyed_thread *thread, uint64_t instruction,
			      struct hwt_excerpt **found, struct hwt_error *err)
{
	const struct hwt_slice *slice = hwt_slice_of(thread, instruction);

	*found = excerpts->kept;
	for (size_t i = 0; i < HWT_COUNT(excerpts->kept); i++) {
		struct hwt_excerpt *excerpt = &excerpts->kept[i];

		if (excerpt->slice == slice && excerpt->pass == excerpts->survey->passes &&
		    instruction >= excerpt->first && instruction < excerpt->end) {
			*found = excerpt;
			return HWT_OK;
		}
		if (excerpt->last_use < (*found)->last_use)
			*found = excerpt;
	}
	return load(excerpts, *found, thread, instruction, err);
}

enum hwt_status hwt_excerpts_find(struct hwt_excerpts *excerpts,
				  const struct hwt_surveyed_thread *thread, uint64_t instruction,
				  bool wants_stack, struct hwt_surveyed_instruction *found,
				  struct hwt_error *err)
{
	struct hwt_excerpt *excerpt;

	if (wants_stack && !hwt_survey_knows_stack(thread, instruction))
		HWT_TRY(hwt_survey_refocus(excerpts->survey, hwt_slice_of(thread, instruction),
					   instruction, err));
	HWT_TRY(obtain(excerpts, thread, instruction, &excerpt, err));
	excerpt->last_use = ++excerpts->uses;

	const struct hwt_excerpt_run *holder =
		&excerpt->runs.items[hwt_vec_rank(&excerpt->runs, numbered.first, instruction) - 1];
	struct hwt_run run = holder->numbered.run;

	hwt_run_advance(&run, instruction - holder->numbered.first);
	*found = (struct hwt_surveyed_instruction){
		run.start,
		run.mode,
		holder->numbered.time,
		holder->numbered.stamp,
		excerpt->slice,
		wants_stack ? holder->returns : NULL,
	};
	return HWT_OK;
}
