/* A diff as JSON. Each of its members, and each element of its lists, has a line of its own. */
#include "base/json.h"
#include "format/diff.h"
#include "symbols/scope.h"
#include "symbols/source.h"

static struct hwt_json *on_new_line(struct hwt_json *json, unsigned depth)
{
	hwt_json_new_line(json, 2 * depth);
	return json;
}

static void put_subject(const struct hwt_diff *diff, enum hwt_side side, struct hwt_json *json)
{
	const struct hwt_diff_subject *subject = &diff->subjects[side];
	const struct hwt_measured_call *call = &subject->call;

	hwt_json_open_object(json, hwt_side_name(side));
	hwt_json_string(json, "input", subject->input);
	hwt_json_string(json, "source", subject->is_emulated ? "emulated" : "hardware");
	hwt_json_uint(json, "instructions", subject->instructions);
	hwt_json_uint(json, "gaps", subject->gaps);
	if (call->function) {
		hwt_json_string(json, "id", hwt_call_id_text(hwt_call_id_of(call)).text);
		hwt_json_string(json, "function", hwt_function_name(call->function));
	}
	if (call->function && subject->has_times)
		hwt_json_uint(json, "duration", hwt_cost_time(&call->cost));
	hwt_json_close_object(json);
}

static void put_functions(const struct hwt_function_changes *changes, size_t top,
			  struct hwt_json *json)
{
	size_t count = hwt_min(top, changes->count);

	hwt_json_open_array(json, "functions");
	for (size_t i = 0; i < count; i++) {
		const struct hwt_function_change *change = &changes->items[i];

		hwt_json_open_object(on_new_line(json, 2), NULL);
		hwt_json_string(json, "name", hwt_function_name(change->function));
		hwt_json_string(json, "signature", hwt_function_signature(change->function));
		hwt_json_string(json, "dso", hwt_function_file(change->function));
		if (change->has_namesake)
			hwt_json_string(json, "file", change->function->source_file);
		hwt_each_side(side)
			hwt_json_uint(json, hwt_side_name(side), change->instructions[side]);
		hwt_json_close_object(json);
	}
	hwt_json_close_array(count ? on_new_line(json, 1) : json);
}

static void put_line(const struct hwt_location *location, struct hwt_json *json)
{
	struct hwt_source_line source = hwt_source_at(location->image, location->offset);

	hwt_json_string(json, "file", source.file);
	hwt_json_id(json, "line", source.file ? (int)source.line : HWT_NONE);
}

static void put_branch(const struct hwt_diff *diff, const struct hwt_location *branch,
		       struct hwt_json *json)
{
	const struct hwt_function *function =
		diff->has_inline ? hwt_scope_at(branch->image, branch->offset).scope->function
				 : hwt_function_at(branch);

	hwt_json_string(json, "function", hwt_function_name(function));
	put_line(branch, json);
	hwt_json_string(json, "dso", hwt_function_file(function));
	hwt_json_hex(json, "ip", branch->address);
}

static void put_callee(const struct hwt_detour *detour, struct hwt_json *json)
{
	if (!detour->callee) {
		hwt_json_null(json, "calls");
		return;
	}

	struct hwt_location call = hwt_last_instruction(detour->before_callee);
	hwt_json_open_object(json, "calls");
	hwt_json_string(json, "function", hwt_function_name(detour->callee));
	put_line(&call, json);
	hwt_json_close_object(json);
}

static void put_detour(const struct hwt_diff *diff, const struct hwt_detour *detour,
		       enum hwt_side side, struct hwt_json *json)
{
	hwt_json_open_object(json, hwt_side_name(side));
	hwt_json_uint(json, "instructions", detour->cost.instructions);
	if (diff->subjects[side].has_times)
		hwt_json_uint(json, "duration", hwt_cost_time(&detour->cost));
	put_line(&detour->start, json);
	put_callee(detour, json);
	hwt_json_close_object(json);
}

static void put_partings(const struct hwt_diff *diff, size_t top, struct hwt_json *json)
{
	static const char *const causes[] = { [HWT_PATH_UNBROKEN] = "branch",
					      [HWT_PATH_GAP] = "gap",
					      [HWT_PATH_UNTRACED] = "untraced",
					      [HWT_PATH_INTERRUPT] = "interrupt" };
	size_t count = hwt_min(top, diff->partings.list.count);

	hwt_json_open_array(json, "partings");
	for (size_t i = 0; i < count; i++) {
		const struct hwt_parting *parting = diff->partings.list.items[i];

		hwt_json_open_object(on_new_line(json, 2), NULL);
		put_branch(diff, &parting->branch, json);
		hwt_json_string(json, "cause", causes[parting->cause]);
		hwt_json_uint(json, "times", parting->times);
		hwt_each_side(side)
			put_detour(diff, &parting->detours[side], side, on_new_line(json, 3));
		hwt_json_close_object(json);
	}
	hwt_json_close_array(count ? on_new_line(json, 1) : json);
}

static void put_first_parting(const struct hwt_diff *diff, struct hwt_json *json)
{
	if (!diff->partings.first) {
		hwt_json_null(json, "diverges");
		return;
	}
	hwt_json_open_object(json, "diverges");
	put_branch(diff, &diff->partings.first->branch, json);
	hwt_json_close_object(json);
}

void hwt_diff_json(const struct hwt_diff *diff, size_t top, struct hwt_buffer *out)
{
	const struct hwt_partings *partings = &diff->partings;
	struct hwt_json json = { .out = out, .is_spaced = true };

	hwt_json_open_object(&json, NULL);
	hwt_each_side(side)
		put_subject(diff, side, on_new_line(&json, 1));
	put_functions(&diff->changes, top, on_new_line(&json, 1));
	put_first_parting(diff, on_new_line(&json, 1));
	if (hwt_diff_is_of_calls(diff)) {
		hwt_json_string(on_new_line(&json, 1), "paths",
				partings->start_apart  ? "unrelated"
				: partings->list.count ? "different"
						       : "same");
		put_partings(diff, top, on_new_line(&json, 1));
	}
	hwt_json_close_object(on_new_line(&json, 0));
	hwt_buffer_u8(out, '\n');
}
