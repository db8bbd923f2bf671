#include "flow/candidates.h"

/* These keep the time linear. What lies beyond them is not ruled out. */
#define MOST_CANDIDATES_TRIED 4096
#define MOST_STRETCHES_CHECKED 64

#define VERDICTS 16

/* Findings whose user code each starts where the one before was interrupted. */
struct chain {
	struct hwt_finding *first, *last;
	bool is_at_entry;
	bool follows_exec; /* so its candidate is a later one than the chain before has */
	size_t earliest, latest;
};

struct matcher {
	const struct hwt_candidate *candidates;
	size_t count;
	bool one_thread;
	const struct hwt_etm_cpu *cpu;
	const struct hwt_history *history;
	HWT_VEC(struct chain) chains;
	struct hwt_map executed; /* the candidates' spaces that began with an exec, each once */

	/* A thread is a candidate again each time that it gets the CPU. */
	struct verdict {
		const struct chain *chain;
		const struct hwt_space *space;
		bool fits;
	} verdicts[VERDICTS];
};

static void matcher_fini(struct matcher *m)
{
	hwt_vec_fini(&m->chains);
	hwt_map_fini(&m->executed);
}

static bool has_code(const struct hwt_space *space)
{
	return space && (space->parent || space->stamps.count);
}

enum hwt_status hwt_candidates_add(struct hwt_candidates *candidates,
				   const struct hwt_history *history, int tid, uint64_t from,
				   uint64_t until, struct hwt_error *err)
{
	for (uint64_t end = 0; from <= until && end != until; from = end + 1) {
		struct hwt_candidate *last = hwt_vec_last(&candidates->list);
		struct hwt_space *space = hwt_history_task(history, tid, from).space;

		end = hwt_min(hwt_history_task_end(history, tid, from), until);
		if (last && last->tid == tid && last->space == space)
			last->until = end;
		else if (has_code(space))
			HWT_TRY(hwt_vec_add(&candidates->list,
					    ((struct hwt_candidate){ from, end, tid, space }),
					    err));
	}
	return HWT_OK;
}

void hwt_candidates_fini(struct hwt_candidates *candidates)
{
	hwt_vec_fini(&candidates->list);
}

bool hwt_is_entry_point(const struct hwt_space *space, uint64_t address)
{
	struct hwt_mapping mapping;

	return space && space->is_executed &&
	       hwt_view_has(hwt_space_view(space, UINT64_MAX), address, &mapping) &&
	       mapping.image->kind == HWT_IMAGE_FILE &&
	       hwt_image_load(mapping.image) == HWT_IMAGE_LOADED &&
	       mapping.image->found.elf.entry &&
	       mapping.image->found.elf.entry == address - mapping.start + mapping.offset;
}

/* ---- Chains ---- */

static size_t candidate_from(const struct matcher *m, uint64_t stamp)
{
	const struct {
		const struct hwt_candidate *items;
		size_t count;
	} all = { m->candidates, m->count };

	return stamp ? hwt_vec_rank(&all, until, stamp - 1) : 0;
}

/* One past the last that starts by then. */
static size_t candidate_after(const struct matcher *m, uint64_t stamp)
{
	size_t index = candidate_from(m, stamp);

	return index + (index < m->count && m->candidates[index].from <= stamp);
}

static bool is_at_entry(const struct matcher *m, const struct hwt_finding *finding)
{
	if (m->executed.count > MOST_CANDIDATES_TRIED)
		return false;
	hwt_map_each(entry, &m->executed) {
		if (hwt_is_entry_point(entry->value, finding->stretch->start))
			return true;
	}
	return false;
}

/* The kernel goes back to a system call that it wants to restart. */
static bool resumes(const struct hwt_etm_stretch *before, const struct hwt_etm_stretch *stretch)
{
	return before->end && before->end - stretch->start <= (before->ends_in_call ? 4 : 0);
}

static enum hwt_status form_chains(struct matcher *m, struct hwt_finding *findings, size_t count,
				   struct hwt_error *err)
{
	bool is_unbroken = false;

	for (struct hwt_finding *finding = findings; finding < findings + count; finding++) {
		struct chain *last = hwt_vec_last(&m->chains);

		is_unbroken &= !(finding->stretch->causes & HWT_ETM_AFTER_LOSS);
		if (!finding->stretch->is_user)
			continue;

		bool is_resumed =
			last && is_unbroken && resumes(last->last->stretch, finding->stretch);

		/* An exec may chance to return just past its own system call. */
		if (is_resumed && !(m->one_thread && last->last->stretch->ends_in_call &&
				    is_at_entry(m, finding))) {
			last->last = finding;
		} else {
			struct chain chain = { .first = finding, .last = finding };

			chain.is_at_entry = !is_resumed && is_at_entry(m, finding);
			chain.follows_exec = chain.is_at_entry && is_unbroken;
			HWT_TRY(hwt_vec_add(&m->chains, chain, err));
		}
		is_unbroken = finding->stretch->end;
	}
	return HWT_OK;
}

static bool code_fits(const struct matcher *m, const struct chain *chain, struct hwt_space *space)
{
	struct hwt_memory_map memory_map = { .own = hwt_space_view(space, chain->last->until) };
	int checked = 0;

	if (chain->is_at_entry && !hwt_is_entry_point(space, chain->first->stretch->start))
		return false;
	for (const struct hwt_finding *finding = chain->first;
	     finding <= chain->last && checked < MOST_STRETCHES_CHECKED; finding++) {
		checked += finding->stretch->is_user;
		if (finding->stretch->is_user &&
		    !hwt_etm_stretch_fits(finding->stretch, m->cpu, m->history, memory_map))
			return false;
	}
	return true;
}

static bool fits(struct matcher *m, const struct chain *chain, size_t index)
{
	struct hwt_space *space = m->candidates[index].space;
	struct verdict *verdict = &m->verdicts[hwt_hash_pair((uintptr_t)space, 0) % VERDICTS];

	if (verdict->chain != chain || verdict->space != space)
		*verdict = (struct verdict){ chain, space, code_fits(m, chain, space) };
	return verdict->fits;
}

/* ---- The two passes. A chain that fits no candidate narrows nothing. ---- */

static void find_earliest(struct matcher *m)
{
	size_t floor = 0;
	bool is_taken = false;

	hwt_vec_each(chain, &m->chains) {
		size_t end = candidate_after(m, chain->last->until);
		size_t first = hwt_max(floor + (chain->follows_exec && is_taken),
				       candidate_from(m, chain->first->from));
		size_t index = first;

		while (index < end && index - first < MOST_CANDIDATES_TRIED &&
		       !fits(m, chain, index))
			index++;
		is_taken = index < end || (m->one_thread && first < end);
		chain->earliest = index < end ? index : first;
		floor = is_taken ? chain->earliest : floor;
	}
}

/* Here `latest` is one past the candidate. */
static void find_latest(struct matcher *m)
{
	size_t ceiling = m->count;
	bool precedes_exec = false;

	for (size_t i = m->chains.count; i--;) {
		struct chain *chain = &m->chains.items[i];
		size_t end = hwt_min(ceiling - (precedes_exec && ceiling),
				     candidate_after(m, chain->last->until));
		size_t index = end;

		while (index > chain->earliest && end - index < MOST_CANDIDATES_TRIED &&
		       !fits(m, chain, index - 1))
			index--;

		bool is_taken = index > chain->earliest || (m->one_thread && end > chain->earliest);
		chain->latest = index > chain->earliest ? index : end;
		ceiling = is_taken ? chain->latest : ceiling;
		precedes_exec = is_taken && chain->follows_exec;
	}
}

/* ---- Conclusions ---- */

/* Whether one has the other's code by fork, or by executing the same file at the same address. */
static bool have_same_code(const struct hwt_space *a, const struct hwt_space *b, uint64_t address)
{
	struct hwt_mapping x, y;

	if (a == b)
		return true;
	return a->program && a->program == b->program && a->program_start == b->program_start &&
	       hwt_view_find(hwt_space_view(a, UINT64_MAX), address, &x) &&
	       hwt_view_find(hwt_space_view(b, UINT64_MAX), address, &y) && x.image == y.image &&
	       x.start - x.offset == y.start - y.offset;
}

/* What all that fit have in common. */
static struct hwt_candidate agree(struct matcher *m, const struct chain *chain)
{
	struct hwt_candidate common = { .until = UINT64_MAX, .tid = HWT_NONE };
	bool is_first = true;

	if (chain->latest <= chain->earliest ||
	    chain->latest - chain->earliest > MOST_CANDIDATES_TRIED)
		return common;
	if (m->one_thread && chain->latest - chain->earliest == 1)
		return m->candidates[chain->earliest];
	for (size_t i = chain->earliest; i < chain->latest; i++) {
		const struct hwt_candidate *candidate = &m->candidates[i];

		if (!fits(m, chain, i))
			continue;
		if (is_first)
			common = *candidate;
		is_first = false;
		common.until = candidate->until;
		if (candidate->tid != common.tid)
			common.tid = HWT_NONE;
		if (common.space &&
		    !have_same_code(common.space, candidate->space, chain->first->stretch->start))
			common.space = NULL;
	}
	return common;
}

static void conclude(struct matcher *m, const struct chain *chain)
{
	struct hwt_candidate common = agree(m, chain);

	for (struct hwt_finding *finding = chain->first; finding <= chain->last; finding++) {
		bool is_user = finding->stretch->is_user;

		finding->from = hwt_max(finding->from, common.from);
		finding->until = hwt_min(finding->until, common.until);
		if (is_user || m->one_thread)
			finding->space = common.space;
		if (common.tid != HWT_NONE &&
		    (m->one_thread || (is_user && finding->tid == HWT_NONE)))
			finding->tid = common.tid;
	}
}

enum hwt_status hwt_candidates_match(const struct hwt_candidates *candidates,
				     struct hwt_finding *findings, size_t count, bool one_thread,
				     const struct hwt_etm_cpu *cpu,
				     const struct hwt_history *history, struct hwt_error *err)
{
	struct matcher m HWT_CLEANUP(matcher_fini) = { .candidates = candidates->list.items,
						       .count = candidates->list.count,
						       .one_thread = one_thread,
						       .cpu = cpu,
						       .history = history };

	hwt_vec_each(candidate, &candidates->list) {
		if (candidate->space->is_executed &&
		    !hwt_map_put(&m.executed, (uintptr_t)candidate->space, 0, candidate->space))
			return hwt_no_memory(err);
	}
	HWT_TRY(form_chains(&m, findings, count, err));
	find_earliest(&m);
	find_latest(&m);
	hwt_vec_each(chain, &m.chains)
		conclude(&m, chain);
	return HWT_OK;
}
