#include "image/kernel.h"

#include "image/kallsyms.h"

enum hwt_status hwt_kernel_add_code(struct hwt_kernel *kernel, uint64_t start,
				    struct hwt_buffer *code, struct hwt_error *err)
{
	struct hwt_kernel_segment segment = { start, *code };
	size_t place = hwt_vec_rank(&kernel->segments, start, start);

	if (!hwt_vec_insert(&kernel->segments, place, segment))
		return hwt_no_memory(err);
	*code = (struct hwt_buffer){ 0 };
	return HWT_OK;
}

void hwt_kernel_fini(struct hwt_kernel *kernel)
{
	hwt_vec_each(segment, &kernel->segments)
		hwt_buffer_fini(&segment->code);
	hwt_vec_fini(&kernel->segments);
	hwt_buffer_fini(&kernel->kallsyms);
	hwt_symbols_fini(&kernel->symbols);
}

struct hwt_cursor hwt_kernel_code(const struct hwt_kernel *kernel, uint64_t address)
{
	size_t rank = hwt_vec_rank(&kernel->segments, start, address);

	if (!rank)
		return hwt_cursor_over(NULL, 0);

	const struct hwt_kernel_segment *segment = &kernel->segments.items[rank - 1];
	struct hwt_cursor code = hwt_cursor_of(&segment->code);

	hwt_cursor_skip(&code, hwt_min(address - segment->start, segment->code.size));
	return code;
}

bool hwt_kernel_has_code(const struct hwt_kernel *kernel, uint64_t start, uint64_t end)
{
	size_t rank = hwt_vec_rank(&kernel->segments, start, end - 1);

	return rank &&
	       kernel->segments.items[rank - 1].start + kernel->segments.items[rank - 1].code.size >
		       start;
}

void hwt_kernel_load_symbols(struct hwt_kernel *kernel)
{
	struct hwt_error ignored; /* without memory for its names, the code is still of use */

	if (kernel->kallsyms.size &&
	    hwt_kallsyms_load(&kernel->symbols, hwt_cursor_of(&kernel->kallsyms), NULL, &ignored) !=
		    HWT_OK)
		hwt_symbols_fini(&kernel->symbols);
	hwt_buffer_fini(&kernel->kallsyms);
}
