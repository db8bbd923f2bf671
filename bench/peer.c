#include "bench/peer.h"

#include <stdio.h>

static enum hwt_status decode_all(struct hwt_recording *recording, struct peer_input *input,
				  uint64_t *instructions, struct hwt_error *err)
{
	const struct hwt_history *history = &recording->history;

	if (history->spaces.count != 1 || history->spaces.items[0]->mappings.count != 1)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"the recording is not of one static program");
	input->code = history->spaces.items[0]->mappings.items[0].mapping;

	hwt_vec_each(fragment, &recording->fragments.list) {
		input->trace.size = 0;
		hwt_vec_each(extent, &fragment->extents)
			HWT_TRY(hwt_file_read(&recording->perf.file, extent->file_offset,
					      extent->size, &input->trace, err));
		if (!peer_decode(input, instructions))
			return hwt_fail(err, HWT_ERR_CORRUPT, "the library reported an error");
	}
	return HWT_OK;
}

int main(int argc, char **argv)
{
	struct hwt_recording recording HWT_CLEANUP(hwt_recording_close) = { 0 };
	struct peer_input input = { .recording = &recording };
	uint64_t instructions = 0;
	struct hwt_error err;
	enum hwt_status status = hwt_recording_open(
		&recording, &(struct hwt_input){ .path = argc > 1 ? argv[1] : "perf.data" }, &err);

	if (status == HWT_OK)
		status = decode_all(&recording, &input, &instructions, &err);
	hwt_buffer_fini(&input.trace);
	if (status == HWT_OK)
		printf("%" PRIu64 "\n", instructions);
	else
		fprintf(stderr, "%s\n", err.message);
	return status != HWT_OK;
}
