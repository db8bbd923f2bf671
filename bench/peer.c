#include "bench/peer.h"

#include <stdio.h>

#include "input/open.h"

/*
 * The libraries are given one address space: a guest's files, or the fullest that there is. A guest
 * without files has none, and its code is read from the recording.
 */
static enum hwt_status find_code(const struct hwt_history *history, struct hwt_space *guest_files,
				 struct peer_input *input, struct hwt_error *err)
{
	hwt_vec_each(file, &history->guest.files)
		HWT_TRY(hwt_space_add(guest_files, *file, 0, err));
	input->code = guest_files;
	hwt_vec_each(space, &history->spaces) {
		if ((*space)->mappings.count > input->code->mappings.count)
			input->code = *space;
	}
	return input->code->mappings.count || history->guest.is_present
		       ? HWT_OK
		       : hwt_fail(err, HWT_ERR_UNSUPPORTED, "the recording has no code");
}

static enum hwt_status decode_all(struct hwt_recording *recording, struct peer_input *input,
				  uint64_t *instructions, struct hwt_error *err)
{
	hwt_vec_each(fragment, &recording->fragments.list) {
		input->trace.size = 0;
		input->is_formatted = fragment->formatted;
		input->cpu = fragment->cpu;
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
	struct hwt_space guest_files HWT_CLEANUP(hwt_space_fini) = { 0 };
	struct peer_input input = { .recording = &recording };
	uint64_t instructions = 0;
	struct hwt_error err;
	enum hwt_status status = hwt_recording_open(
		&recording, &(struct hwt_input){ .path = argc > 1 ? argv[1] : "perf.data" }, &err);

	if (status == HWT_OK)
		status = find_code(&recording.history, &guest_files, &input, &err);
	if (status == HWT_OK)
		status = decode_all(&recording, &input, &instructions, &err);
	hwt_buffer_fini(&input.trace);
	if (status == HWT_OK)
		printf("%" PRIu64 "\n", instructions);
	else
		fprintf(stderr, "%s\n", err.message);
	return status != HWT_OK;
}
