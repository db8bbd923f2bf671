/* Finds out whether counts leave out a part of the run, so that their zeros prove nothing. */
#include "session/state.h"

static bool ran_on_untraced_cpu(const struct hwt_recording *recording)
{
	hwt_vec_each(entry, &recording->history.switches) {
		if (entry->tid > 0 && entry->cpu != HWT_NONE &&
		    !hwt_idset_admits(&recording->traced_cpus, entry->cpu))
			return true;
	}
	return false;
}

static bool is_filtered(const struct hwt_image *image, const struct hwt_pt_metadata *pt)
{
	GElf_Phdr load;

	for (size_t index = 0; hwt_elf_next_segment(&image->found.elf, PT_LOAD, &index, &load);) {
		if ((load.p_flags & PF_X) && load.p_filesz &&
		    (hwt_pt_filters_out(pt, image->path, load.p_offset) ||
		     hwt_pt_filters_out(pt, image->path, load.p_offset + load.p_filesz - 1)))
			return true;
	}
	return false;
}

/* A filter that admits a whole file leaves its counts whole. Only Intel PT records its filters. */
static bool has_filtered_binary(const struct hwt_recording *recording,
				const struct hwt_counts *counts)
{
	if (!recording->metadata.pt.range_count)
		return false;
	hwt_vec_each(image, &recording->history.images.all) {
		if ((*image)->kind != HWT_IMAGE_FILE || !(*image)->found.elf.machine)
			continue;
		hwt_vec_each(binary, &counts->binaries) {
			if ((*binary)->ranges.count &&
			    strcmp((*binary)->path, (*image)->path) == 0 &&
			    is_filtered(*image, &recording->metadata.pt))
				return true;
		}
	}
	return false;
}

void hwt_session_mark_partial(const struct hwt_session *session, struct hwt_counts *counts)
{
	const struct hwt_recording *recording = &session->recording;

	/* Only the first shard has the pauses, so that the shards add up to the whole. */
	counts->pauses = session->decoding.shard.index ? 0 : recording->pauses;
	counts->has_aux_action = recording->has_aux_action;
	counts->is_selection = recording->input.buffer ||
			       (hwt_options_given(session->options) & HWT_OPTIONS_OF_SELECTION);
	counts->is_partial |= recording->pauses || counts->has_aux_action || counts->is_selection ||
			      session->flow.summary.totals.unsynced_bytes ||
			      recording->perf.is_cut_short || ran_on_untraced_cpu(recording) ||
			      has_filtered_binary(recording, counts);
}
