#include "replay/breakpoints.h"

void hwt_breakpoints_fini(struct hwt_breakpoints *breakpoints)
{
	hwt_vec_fini(&breakpoints->addresses);
	hwt_vec_fini(&breakpoints->examined);
	hwt_vec_fini(&breakpoints->locations);
	hwt_vec_fini(&breakpoints->is_examined);
	hwt_vec_fini(&breakpoints->may_hit);
}

static bool has(const struct hwt_addresses *addresses, uint64_t address)
{
	size_t rank = hwt_vec_rank(addresses, value, address);

	return rank && addresses->items[rank - 1].value == address;
}

bool hwt_breakpoints_have(const struct hwt_breakpoints *breakpoints, uint64_t address)
{
	return has(&breakpoints->addresses, address);
}

enum hwt_status hwt_breakpoints_insert(struct hwt_breakpoints *breakpoints, uint64_t address,
				       struct hwt_error *err)
{
	struct hwt_addresses *addresses = &breakpoints->addresses;
	size_t rank = hwt_vec_rank(addresses, value, address);

	if (has(addresses, address))
		return HWT_OK;
	if (addresses->count == HWT_MOST_BREAKPOINTS)
		return hwt_fail(err, HWT_ERR_USAGE, "there can be at most %d breakpoints",
				HWT_MOST_BREAKPOINTS);
	return hwt_vec_insert(addresses, rank, (struct hwt_address){ address })
		       ? HWT_OK
		       : hwt_no_memory(err);
}

void hwt_breakpoints_remove(struct hwt_breakpoints *breakpoints, uint64_t address)
{
	struct hwt_addresses *addresses = &breakpoints->addresses;
	size_t rank = hwt_vec_rank(addresses, value, address);

	if (has(addresses, address))
		memmove(&addresses->items[rank - 1], &addresses->items[rank],
			(addresses->count-- - rank) * sizeof(*addresses->items));
}

void hwt_breakpoints_remove_unloaded(struct hwt_breakpoints *breakpoints,
				     const struct hwt_modules *modules, uint64_t before)
{
	const struct hwt_addresses *addresses = &breakpoints->addresses;

	hwt_vec_each(module, &modules->list) {
		if (!hwt_module_is_listed_at(module, before) ||
		    hwt_module_is_listed(modules, module))
			continue;
		for (size_t i = hwt_vec_rank(addresses, value, module->end - 1);
		     i-- && addresses->items[i].value >= module->start;)
			hwt_breakpoints_remove(breakpoints, addresses->items[i].value);
	}
}

/* Counts know no addresses, so a breakpoint stands for all the code that was ever mapped at it. */
static enum hwt_status add_locations(void *context, const struct hwt_mapping *mapping,
				     uint64_t stamp, struct hwt_error *err)
{
	struct hwt_breakpoints *breakpoints = context;
	const struct hwt_addresses *addresses = &breakpoints->addresses;

	(void)stamp;
	for (size_t i = hwt_vec_rank(addresses, value, mapping->end - 1);
	     i-- && addresses->items[i].value >= mapping->start;) {
		const struct hwt_location location = {
			.image = hwt_whole_image(mapping->image),
			.offset = mapping->offset + (addresses->items[i].value - mapping->start),
		};

		HWT_TRY(hwt_vec_add(&breakpoints->locations, location, err));
	}
	return HWT_OK;
}

static int by_offset(const void *a, const void *b)
{
	return hwt_compare(((const struct hwt_location *)a)->offset,
			   ((const struct hwt_location *)b)->offset);
}

static bool is_unchanged(const struct hwt_breakpoints *breakpoints)
{
	hwt_vec_each(address, &breakpoints->addresses) {
		if (!has(&breakpoints->examined, address->value))
			return false;
	}
	return breakpoints->may_hit.count &&
	       breakpoints->addresses.count == breakpoints->examined.count;
}

enum hwt_status hwt_breakpoints_prepare(struct hwt_breakpoints *breakpoints,
					const struct hwt_flow *flow,
					const struct hwt_modules *modules, struct hwt_error *err)
{
	if (is_unchanged(breakpoints))
		return HWT_OK;
	breakpoints->examined.count = breakpoints->locations.count = 0;
	breakpoints->is_examined.count = breakpoints->may_hit.count = 0;
	hwt_vec_each(address, &breakpoints->addresses)
		HWT_TRY(hwt_vec_add(&breakpoints->examined, *address, err));
	HWT_TRY(hwt_modules_each_mapping(modules, add_locations, breakpoints, err));
	hwt_vec_sort(&breakpoints->locations, by_offset);
	if (!hwt_vec_obtain(&breakpoints->is_examined, flow->plan.segments.count) ||
	    !hwt_vec_obtain(&breakpoints->may_hit, flow->plan.segments.count))
		return hwt_no_memory(err);
	return HWT_OK;
}

static int by_number(const void *a, const void *b)
{
	return hwt_compare(*(const size_t *)a, *(const size_t *)b);
}

enum hwt_status hwt_breakpoints_examine(struct hwt_breakpoints *breakpoints, struct hwt_flow *flow,
					struct hwt_segment_list *segments, struct hwt_error *err)
{
	if (!breakpoints->locations.count)
		return HWT_OK;
	hwt_vec_sort(segments, by_number);

	enum hwt_status status = hwt_scan_segments(flow, segments, &breakpoints->locations,
						   breakpoints->may_hit.items, err);
	if (status != HWT_OK)
		breakpoints->may_hit.count = 0; /* so that the next run starts afresh */
	return status;
}
