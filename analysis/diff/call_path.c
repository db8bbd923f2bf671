#include "analysis/diff/call_path.h"

#include "flow/call_selection.h"

/* Calls beyond this depth are taken as jumps. An 8 MiB stack has room for half as many. */
#define DEEPEST HWT_BIT(20)

uint64_t hwt_code_base(const struct hwt_image *image)
{
	const struct hwt_image *whole = hwt_whole_image(image);

	if (!whole)
		return 0;
	if (whole->build_id.size)
		return hwt_hash_bytes(whole->build_id.bytes, whole->build_id.size);
	return hwt_hash_pair(hwt_hash_bytes(whole->path, strlen(whole->path)),
			     hwt_hash_bytes(&whole->fingerprint, sizeof(whole->fingerprint)));
}

/* Leaves the frame that returns to the address, and all above it. False if there is none. */
static bool return_to(struct hwt_call_path *path, uint64_t address)
{
	for (size_t depth = path->return_addresses.count; depth--;) {
		if (path->return_addresses.items[depth] == address) {
			path->return_addresses.count = depth;
			return true;
		}
	}
	return false;
}

static enum hwt_status follow_branch(struct hwt_call_path *path, const struct hwt_branch *branch,
				     struct hwt_error *err)
{
	uint64_t after = path->last.run.start.address + path->last.run.size;
	unsigned flags = branch->flags;

	if (flags & HWT_BRANCH_TX_ABORT)
		return HWT_OK;
	if (flags & HWT_BRANCH_ASYNC) {
		path->resume_at = branch->from.address;
	} else if (flags & HWT_BRANCH_END && flags & (HWT_BRANCH_SYSCALL | HWT_BRANCH_INTERRUPT)) {
		path->resume_at = after; /* a signal handler may run first */
	} else if (flags & HWT_BRANCH_BEGIN) {
		return_to(path, branch->to.address);
	} else if (flags & HWT_BRANCH_CALL) {
		if (path->return_addresses.count < DEEPEST && branch->to.address != after)
			HWT_TRY(hwt_vec_add(&path->return_addresses, after, err));
	} else if (flags & HWT_BRANCH_RETURN && !return_to(path, branch->to.address)) {
		path->return_addresses.count -= path->return_addresses.count > 0;
	}
	if (flags & HWT_BRANCH_END && !path->resume_at && !path->between)
		path->between = HWT_PATH_UNTRACED;
	return HWT_OK;
}

static void follow_interrupt(struct hwt_call_path *path, const struct hwt_branch *branch)
{
	if (branch->flags & (HWT_BRANCH_BEGIN | HWT_BRANCH_RETURN) &&
	    branch->to.address == path->resume_at)
		path->resume_at = 0;
}

static void take_run(struct hwt_call_path *path, const struct hwt_flow_event *event)
{
	const struct hwt_location *start = &event->run.start;

	if (start->image != path->image) {
		path->image = start->image;
		path->code_base = hwt_code_base(start->image);
	}
	path->next = (struct hwt_path_run){ event->run, path->code_base + start->offset,
					    event->origin->time, path->return_addresses.count };
}

/* Reading stops at the call's last instruction, or the cursor would search the rest in vain. */
static enum hwt_status read_next(struct hwt_call_path *path, struct hwt_error *err)
{
	for (struct hwt_flow_event event; path->unread && !path->next.run.insns;) {
		HWT_TRY(hwt_flow_cursor_next(path->cursor, &event, err));
		if (event.kind == HWT_FLOW_END) {
			path->unread = 0;
			path->between = HWT_PATH_GAP;
		} else if (event.kind == HWT_FLOW_RUN) {
			path->unread -= hwt_min(event.run.insns, path->unread);
			if (!path->resume_at)
				take_run(path, &event);
		} else if (event.kind == HWT_FLOW_BRANCH && path->resume_at) {
			follow_interrupt(path, &event.branch);
		} else if (event.kind == HWT_FLOW_BRANCH) {
			HWT_TRY(follow_branch(path, &event.branch, err));
		} else if (event.kind == HWT_FLOW_GAP && !path->resume_at) {
			path->between = HWT_PATH_GAP;
		}
	}
	if (path->resume_at)
		path->between = HWT_PATH_INTERRUPT;
	return HWT_OK;
}

/* An interrupt can strike between the branch into a call and its first instruction. */
static enum hwt_status back_up_to_entry(struct hwt_flow_cursor *cursor, struct hwt_error *err)
{
	struct hwt_flow_event event;

	do
		HWT_TRY(hwt_flow_cursor_prev(cursor, &event, err));
	while (event.kind == HWT_FLOW_SIDEBAND ||
	       (event.kind == HWT_FLOW_BRANCH &&
		event.branch.flags & (HWT_BRANCH_ASYNC | HWT_BRANCH_BEGIN)));
	return event.kind == HWT_FLOW_END ? HWT_OK : hwt_flow_cursor_next(cursor, &event, err);
}

enum hwt_status hwt_call_path_init(struct hwt_call_path *path, const struct hwt_selected_call *call,
				   struct hwt_error *err)
{
	const struct hwt_flow_cursor_options wanted = { .wants_runs = true,
							.is_seekable = true,
							.selection = call->selection };

	path->unread = call->call->cost.instructions;
	HWT_TRY(hwt_flow_cursor_create(call->flow, &wanted, &path->cursor, err));
	HWT_TRY(hwt_flow_cursor_seek(path->cursor, hwt_call_position(call->flow, call->call), err));
	HWT_TRY(back_up_to_entry(path->cursor, err));
	return read_next(path, err);
}

void hwt_call_path_fini(struct hwt_call_path *path)
{
	hwt_flow_cursor_destroy(&path->cursor);
	hwt_vec_fini(&path->return_addresses);
}

enum hwt_status hwt_call_path_advance(struct hwt_call_path *path, uint64_t size,
				      struct hwt_error *err)
{
	struct hwt_run *rest = &path->next.run, *passed = &path->last.run;

	path->last = path->next;
	path->between = HWT_PATH_UNBROKEN;
	if (size < rest->size) {
		passed->insns = hwt_run_advance_to(rest, rest->start.offset + size);
		passed->size -= rest->size;
		path->next.start += passed->size;
	} else {
		rest->insns = 0;
	}
	return read_next(path, err);
}
