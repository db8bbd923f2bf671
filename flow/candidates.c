#include "flow/candidates.h"

/* These keep the time linear. What lies beyond them is not ruled out. */
#define MOST_CANDIDATES_TRIED 4096
#define MOST_INTERVALS_CHECKED 64

#define CACHED_FITS 16

/* Intervals that must run the same code, as each starts where the one before was interrupted. */
struct group {
	struct hwt_interval_owner *first, *last;
	bool is_at_entry;
	bool follows_exec; /* so its candidate comes after the previous group's */
	size_t earliest, latest;
};

struct matcher {
	const struct hwt_candidate *candidates;
	size_t count;
	bool one_thread;
	const struct hwt_etm_cpu *cpu;
	const struct hwt_history *history;
	HWT_VEC(struct group) groups;
	struct hwt_map executed; /* the candidates' spaces that began with an exec, each once */

	/*
	 * The same address space comes up each time that its thread gets the CPU, so
	 * results are kept.
	 */
	struct cached_fit {
		const struct group *group;
		const struct hwt_space *space;
		bool fits;
	} cached_fits[CACHED_FITS];
};

static void matcher_fini(struct matcher *m)
{
	hwt_vec_fini(&m->groups);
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

/* ---- Groups ---- */

static size_t candidate_from(const struct matcher *m, uint64_t stamp)
{
	const struct {
		const struct hwt_candidate *items;
		size_t count;
	} all = { m->candidates, m->count };

	return stamp ? hwt_vec_rank(&all, until, stamp - 1) : 0;
}

/* The index after the last candidate that starts by `stamp`. */
static size_t candidate_after(const struct matcher *m, uint64_t stamp)
{
	size_t index = candidate_from(m, stamp);

	return index + (index < m->count && m->candidates[index].from <= stamp);
}

static bool is_at_entry(const struct matcher *m, const struct hwt_interval_owner *owner)
{
	if (m->executed.count > MOST_CANDIDATES_TRIED)
		return false;
	hwt_map_each(entry, &m->executed) {
		if (hwt_is_entry_point(entry->value, owner->interval->start))
			return true;
	}
	return false;
}

/* The kernel goes back to a system call that it wants to restart. */
static bool resumes(const struct hwt_etm_interval *before, const struct hwt_etm_interval *interval)
{
	return before->end && before->end - interval->start <= (before->ends_in_call ? 4 : 0);
}

static enum hwt_status form_groups(struct matcher *m, struct hwt_interval_owner *owners,
				   size_t count, struct hwt_error *err)
{
	bool is_unbroken = false;

	for (struct hwt_interval_owner *owner = owners; owner < owners + count; owner++) {
		struct group *last = hwt_vec_last(&m->groups);

		is_unbroken &= !(owner->interval->causes & HWT_ETM_AFTER_LOSS);
		if (!owner->interval->is_user)
			continue;

		bool is_resumed =
			last && is_unbroken && resumes(last->last->interval, owner->interval);

		/* An exec may happen to return just past its own system call. */
		if (is_resumed && !(m->one_thread && last->last->interval->ends_in_call &&
				    is_at_entry(m, owner))) {
			last->last = owner;
		} else {
			struct group group = { .first = owner, .last = owner };

			group.is_at_entry = !is_resumed && is_at_entry(m, owner);
			group.follows_exec = group.is_at_entry && is_unbroken;
			HWT_TRY(hwt_vec_add(&m->groups, group, err));
		}
		is_unbroken = owner->interval->end;
	}
	return HWT_OK;
}

static bool code_fits(const struct matcher *m, const struct group *group, struct hwt_space *space)
{
	struct hwt_memory_map memory_map = { .own = hwt_space_view(space, group->last->until) };
	int checked = 0;

	if (group->is_at_entry && !hwt_is_entry_point(space, group->first->interval->start))
		return false;
	for (const struct hwt_interval_owner *owner = group->first;
	     owner <= group->last && checked < MOST_INTERVALS_CHECKED; owner++) {
		checked += owner->interval->is_user;
		if (owner->interval->is_user &&
		    !hwt_etm_interval_fits(owner->interval, m->cpu, m->history, memory_map))
			return false;
	}
	return true;
}

static bool fits(struct matcher *m, const struct group *group, size_t index)
{
	struct hwt_space *space = m->candidates[index].space;
	struct cached_fit *cached_fit =
		&m->cached_fits[hwt_hash_pair((uintptr_t)space, 0) % CACHED_FITS];

	if (cached_fit->group != group || cached_fit->space != space)
		*cached_fit = (struct cached_fit){ group, space, code_fits(m, group, space) };
	return cached_fit->fits;
}

/* ---- The two passes. A group that fits no candidate narrows nothing. ---- */

static void find_earliest(struct matcher *m)
{
	size_t floor = 0;
	bool is_taken = false;

	hwt_vec_each(group, &m->groups) {
		size_t end = candidate_after(m, group->last->until);
		size_t first = hwt_max(floor + (group->follows_exec && is_taken),
				       candidate_from(m, group->first->from));
		size_t index = first;

		while (index < end && index - first < MOST_CANDIDATES_TRIED &&
		       !fits(m, group, index))
			index++;
		is_taken = index < end || (m->one_thread && first < end);
		group->earliest = index < end ? index : first;
		floor = is_taken ? group->earliest : floor;
	}
}

/* Here `latest` is one past the candidate. */
static void find_latest(struct matcher *m)
{
	size_t ceiling = m->count;
	bool precedes_exec = false;

	for (size_t i = m->groups.count; i--;) {
		struct group *group = &m->groups.items[i];
		size_t end = hwt_min(ceiling - (precedes_exec && ceiling),
				     candidate_after(m, group->last->until));
		size_t index = end;

		while (index > group->earliest && end - index < MOST_CANDIDATES_TRIED &&
		       !fits(m, group, index - 1))
			index--;

		bool is_taken = index > group->earliest || (m->one_thread && end > group->earliest);
		group->latest = index > group->earliest ? index : end;
		ceiling = is_taken ? group->latest : ceiling;
		precedes_exec = is_taken && group->follows_exec;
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

/* What all the candidates that fit the group have in common. */
static struct hwt_candidate common_candidate(struct matcher *m, const struct group *group)
{
	struct hwt_candidate common = { .until = UINT64_MAX, .tid = HWT_NONE };
	bool is_first = true;

	if (group->latest <= group->earliest ||
	    group->latest - group->earliest > MOST_CANDIDATES_TRIED)
		return common;
	if (m->one_thread && group->latest - group->earliest == 1)
		return m->candidates[group->earliest];
	for (size_t i = group->earliest; i < group->latest; i++) {
		const struct hwt_candidate *candidate = &m->candidates[i];

		if (!fits(m, group, i))
			continue;
		if (is_first)
			common = *candidate;
		is_first = false;
		common.until = candidate->until;
		if (candidate->tid != common.tid)
			common.tid = HWT_NONE;
		if (common.space &&
		    !have_same_code(common.space, candidate->space, group->first->interval->start))
			common.space = NULL;
	}
	return common;
}

static void narrow_owners(struct matcher *m, const struct group *group)
{
	struct hwt_candidate common = common_candidate(m, group);

	for (struct hwt_interval_owner *owner = group->first; owner <= group->last; owner++) {
		bool is_user = owner->interval->is_user;

		owner->from = hwt_max(owner->from, common.from);
		owner->until = hwt_min(owner->until, common.until);
		if (is_user || m->one_thread)
			owner->space = common.space;
		if (common.tid != HWT_NONE &&
		    (m->one_thread || (is_user && owner->tid == HWT_NONE)))
			owner->tid = common.tid;
	}
}

enum hwt_status hwt_candidates_match(const struct hwt_candidates *candidates,
				     struct hwt_interval_owner *owners, size_t count,
				     bool one_thread, const struct hwt_etm_cpu *cpu,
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
	HWT_TRY(form_groups(&m, owners, count, err));
	find_earliest(&m);
	find_latest(&m);
	hwt_vec_each(group, &m.groups)
		narrow_owners(&m, group);
	return HWT_OK;
}
