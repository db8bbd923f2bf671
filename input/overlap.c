/*
 * Bytes before a buffer's first sync point are never decoded, so only an overlap that includes one
 * matters. If the earlier buffer has the same bytes from one of its sync points to its end, the
 * later one continues it. A sync point's timestamp keeps a loop from matching itself.
 */
#include "input/overlap.h"

#include "decoders/intel-pt/intel_pt.h"

#define PADDING 8 /* a buffer is padded with zeros to a multiple of this */
#define FIRST_STEP 64
#define LONGEST_STEP HWT_KIB(16)

struct matcher {
	const struct hwt_file *file;
	struct hwt_buffer earlier, later;
};

static void matcher_fini(struct matcher *m)
{
	hwt_buffer_fini(&m->earlier);
	hwt_buffer_fini(&m->later);
}

static enum hwt_status load(const struct matcher *m, const struct hwt_aux_entry *buffer,
			    uint64_t at, uint64_t size, struct hwt_buffer *out,
			    struct hwt_error *err)
{
	out->size = 0;
	return hwt_file_read(m->file, buffer->file_offset + at, hwt_min(size, buffer->size - at),
			     out, err);
}

/* Moves `*at` to the next sync point, or to the end. */
static enum hwt_status find_sync(struct matcher *m, const struct hwt_aux_entry *buffer,
				 uint64_t *at, struct hwt_error *err)
{
	for (; *at < buffer->size; *at += LONGEST_STEP) {
		HWT_TRY(load(m, buffer, *at, LONGEST_STEP + 2 * (size_t)HWT_LONGEST_SYNC,
			     &m->earlier, err));

		size_t distance = hwt_intel_pt_ops.find_sync(hwt_cursor_of(&m->earlier));
		if (distance < hwt_min(LONGEST_STEP, m->earlier.size)) {
			*at += distance;
			return HWT_OK;
		}
	}
	*at = buffer->size;
	return HWT_OK;
}

/* Advances both offsets for as long as the bytes there are equal. */
static enum hwt_status compare(struct matcher *m, const struct hwt_aux_entry *earlier,
			       uint64_t *in_earlier, const struct hwt_aux_entry *later,
			       uint64_t *in_later, struct hwt_error *err)
{
	for (size_t step = FIRST_STEP;; step = hwt_min(2 * step, LONGEST_STEP)) {
		size_t equal = 0;

		HWT_TRY(load(m, earlier, *in_earlier, step, &m->earlier, err));
		HWT_TRY(load(m, later, *in_later, step, &m->later, err));
		while (equal < hwt_min(m->earlier.size, m->later.size) &&
		       m->earlier.bytes[equal] == m->later.bytes[equal])
			equal++;
		*in_earlier += equal;
		*in_later += equal;
		if (equal < step)
			return HWT_OK;
	}
}

/* `later[-1]` is what is left of `earlier`. */
static enum hwt_status match(struct matcher *m, const struct hwt_aux_entry *earlier,
			     struct hwt_aux_entry *later, struct hwt_error *err)
{
	uint64_t first_sync = 0;

	HWT_TRY(find_sync(m, later, &first_sync, err));
	for (uint64_t sync = 0; first_sync < later->size; sync += HWT_LONGEST_SYNC) {
		HWT_TRY(find_sync(m, earlier, &sync, err));
		if (sync == earlier->size)
			break;

		uint64_t in_earlier = sync, in_later = first_sync;
		HWT_TRY(compare(m, earlier, &in_earlier, later, &in_later, err));
		if (earlier->size - in_earlier >= PADDING)
			continue;
		later[-1].size -= hwt_min(earlier->size - in_earlier, later[-1].size);
		later->file_offset += in_later;
		later->offset += in_later;
		later->size -= in_later;
		later->continues = true;
		break;
	}
	return HWT_OK;
}

enum hwt_status hwt_remove_overlap(struct hwt_fragments *fragments,
				   const struct hwt_metadata *metadata, const struct hwt_file *file,
				   bool are_disjoint, struct hwt_error *err)
{
	struct matcher m HWT_CLEANUP(matcher_fini) = { .file = file };
	struct hwt_aux_entry earlier = { .size = 0 }; /* as it was recorded */

	hwt_vec_each(buffer, &fragments->buffers) {
		struct hwt_aux_entry whole = *buffer;
		uint64_t padding = earlier.offset + earlier.size - buffer->offset;
		bool has_neighbour = earlier.size && earlier.ring == buffer->ring &&
				     hwt_is_ring_snapshot(buffer, metadata);

		if (has_neighbour && !buffer->is_sample &&
		    padding < hwt_min(PADDING, buffer[-1].size)) {
			buffer[-1].size -= padding;
			buffer->continues = true;
		} else if (has_neighbour && (buffer->is_sample || !are_disjoint)) {
			HWT_TRY(match(&m, &earlier, buffer, err));
		}
		earlier = whole;
	}
	return HWT_OK;
}
