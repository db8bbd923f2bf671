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

static void add_code(struct pt_image *image, struct pt_image_section_cache *cache,
		     const struct hwt_mapping *code)
{
	int section = pt_iscache_add_file(cache, code->image->path, code->offset,
					  code->end - code->start, code->start);

	pt_image_add_cached(image, cache, section, NULL);
}

bool peer_decode(const struct peer_input *input, uint64_t *instructions)
{
	struct pt_image_section_cache *cache = pt_iscache_alloc(NULL);
	struct pt_config config;

	pt_config_init(&config);
	config.begin = input->trace.bytes;
	config.end = input->trace.bytes + input->trace.size;
	pt_iscache_set_limit(cache, UINT64_MAX);

	struct pt_block_decoder *decoder = pt_blk_alloc_decoder(&config);
	hwt_vec_each(dated, &input->code->mappings)
		add_code(pt_blk_get_image(decoder), cache, &dated->mapping);

	bool done = run(decoder, instructions);
	pt_blk_free_decoder(decoder);
	pt_iscache_free(cache);
	return done;
}
