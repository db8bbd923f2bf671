#include "input/recording.h"

#include "symbols/debug_info.h"

void hwt_input_fini(struct hwt_input *input)
{
	hwt_vec_fini(&input->images);
	hwt_vec_fini(&input->registers);
}

void hwt_recording_close(struct hwt_recording *recording)
{
	hwt_notes_fini(&recording->notes);
	hwt_vec_fini(&recording->archived_mappings);
	hwt_vec_fini(&recording->snapshot_files);
	hwt_vec_fini(&recording->other_sources);
	hwt_vec_fini(&recording->sideband_events);
	hwt_idset_fini(&recording->traced_cpus);
	hwt_debug_info_fini(&recording->history.images);
	hwt_symbolizer_fini(&recording->history.images);
	hwt_history_fini(&recording->history);
	hwt_fragments_fini(&recording->fragments);
	hwt_metadata_fini(&recording->metadata);
	hwt_features_fini(&recording->features);
	hwt_perf_close(&recording->perf);
	hwt_file_close(&recording->original);
	hwt_bundle_destroy(&recording->bundle);
	hwt_input_fini(&recording->input);
}
