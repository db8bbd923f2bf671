#include "lib/places.h"

#include "lib/options.h"

struct lib_function {
	struct hwtrace_function shown; /* first, so that a caller's pointer leads back here */
	const struct hwt_function *inner;
	const hwtrace *owner;
};

static struct lib_function *obtain(hwtrace *trace, const struct hwt_function *function)
{
	struct lib_function *known = hwt_map_obtain(&trace->functions, (uintptr_t)function, 0,
						    &trace->arena, sizeof(*known));

	if (!known || known->inner)
		return known;
	known->shown = (struct hwtrace_function){ sizeof(known->shown), hwt_function_name(function),
						  hwt_function_signature(function),
						  hwt_function_symbol(function),
						  function->image ? function->image->path : NULL };
	known->inner = function;
	known->owner = trace;
	return known;
}

const struct hwtrace_function *lib_function(hwtrace *trace, const struct hwt_function *function)
{
	if (!trace->latest_function || trace->latest_function->inner != function)
		trace->latest_function = obtain(trace, function);
	return trace->latest_function ? &trace->latest_function->shown : NULL;
}

bool lib_set_place(hwtrace *trace, struct hwtrace_place *place, const struct hwt_location *location)
{
	const struct hwt_function *function = hwt_function_at(location);
	const struct hwt_symbol *symbol = hwt_function_real_symbol(function);
	const struct hwtrace_function *shown = lib_function(trace, function);

	if (!shown)
		return false;
	*place = (struct hwtrace_place){ .size = sizeof(*place),
					 .address = location->address,
					 .file = location->image ? location->image->path : NULL,
					 .symbol = symbol ? shown->name : NULL,
					 .symbol_offset =
						 symbol ? location->offset - symbol->start : 0,
					 .function = shown,
					 .file_offset = location->image ? location->offset : 0 };
	return true;
}

enum hwt_status lib_take_place(const hwtrace *trace, const struct hwtrace_place *theirs,
			       struct hwt_location *location, struct hwt_error *err)
{
	struct hwtrace_place place;

	HWT_TRY(LIB_COPY(hwtrace_place, &place, theirs, err));

	const struct lib_function *function = (const struct lib_function *)place.function;
	if (!function || function->owner != trace)
		return hwt_fail(err, HWT_ERR_USAGE, "the place did not come from this handle");
	*location =
		(struct hwt_location){ place.address, function->inner->image, place.file_offset };
	return HWT_OK;
}

enum hwt_status lib_take_position(const struct hwtrace_position *theirs,
				  struct hwt_instruction_id *id, struct hwt_error *err)
{
	struct hwtrace_position position;

	if (!theirs)
		return hwt_fail(err, HWT_ERR_USAGE, "no position is given");
	HWT_TRY(LIB_COPY(hwtrace_position, &position, theirs, err));
	*id = (struct hwt_instruction_id){ position.pid, position.tid, position.stream,
					   position.instruction };
	return HWT_OK;
}
