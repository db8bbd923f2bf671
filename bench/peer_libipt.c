/* libipt's block decoder, with a section cache so that its block cache is used. */
#include <intel-pt.h>

#include "bench/peer.h"

static bool run(struct pt_block_decoder *decoder, uint64_t *instructions)
{
	int status = pt_blk_sync_forward(decoder);

	while (status >= 0) {
		struct pt_event event;
		struct pt_block block;

		if (status & pts_event_pending) {
			status = pt_blk_event(decoder, &event, sizeof(event));
		} else {
			block.ninsn = 0;
			status = pt_blk_next(decoder, &block, sizeof(block));
			*instructions += block.ninsn;
		}
	}
	return status == -pte_eos;
}

bool peer_decode(const struct peer_input *input, uint64_t *instructions)
{
	const struct hwt_mapping *code = &input->code;
	struct pt_image_section_cache *cache = pt_iscache_alloc(NULL);
	struct pt_config config;

	pt_config_init(&config);
	config.begin = input->trace.bytes;
	config.end = input->trace.bytes + input->trace.size;
	pt_iscache_set_limit(cache, UINT64_MAX);

	struct pt_block_decoder *decoder = pt_blk_alloc_decoder(&config);
	int section = pt_iscache_add_file(cache, code->image->path, code->offset,
					  code->end - code->start, code->start);
	bool done = pt_image_add_cached(pt_blk_get_image(decoder), cache, section, NULL) >= 0 &&
		    run(decoder, instructions);

	pt_blk_free_decoder(decoder);
	pt_iscache_free(cache);
	return done;
}
