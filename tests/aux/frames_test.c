/* Formatter frames, checked against OpenCSD's deformatter. */
#include <opencsd/c_api/opencsd_c_api.h>

#include "aux/frames.h"
#include "tests/support/unit.h"

/* Bytes that never sync are passed to the packet monitor just as they came. */
static void collect(const void *out, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
		    const void *packet, uint32_t size, const uint8_t *bytes)
{
	(void)index;
	(void)packet;
	if (operation == OCSD_OP_DATA)
		hwt_buffer_put((struct hwt_buffer *)out, bytes, size);
}

static void unpack_with_opencsd(const struct hwt_buffer *frames, uint8_t id, struct hwt_buffer *out)
{
	const ocsd_etmv4_cfg config = { .reg_idr1 = 0x4100f421,
					.reg_traceidr = id,
					.arch_ver = ARCH_V8,
					.core_prof = profile_CortexA };
	dcd_tree_handle_t tree =
		ocsd_create_dcd_tree(OCSD_TRC_SRC_FRAME_FORMATTED, OCSD_DFRMTR_FRAME_MEM_ALIGN);
	uint32_t used;

	assert_int_equal(ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I,
						OCSD_CREATE_FLG_PACKET_PROC, &config, &id),
			 OCSD_OK);
	assert_int_equal(ocsd_dt_attach_packet_callback(tree, id, OCSD_C_API_CB_PKT_MON,
							(void *)collect, out),
			 OCSD_OK);
	assert_int_equal(ocsd_dt_process_data(tree, OCSD_OP_DATA, 0, (uint32_t)frames->size,
					      frames->bytes, &used),
			 OCSD_RESP_CONT);
	ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
	ocsd_destroy_dcd_tree(tree);
}

static void assert_same(const struct hwt_buffer *a, const struct hwt_buffer *b)
{
	assert_int_equal(a->size, b->size);
	assert_memory_equal(a->bytes, b->bytes, a->size);
}

/*
 * One even byte in `rarity` is a random ID, and some frames start by repeating the last. OpenCSD
 * refuses an ID that gets no data, so two IDs never come in a row.
 */
static void make_random_frames(uint64_t *seed, uint64_t rarity, struct hwt_buffer *frames)
{
	uint64_t id = 0x10;
	bool is_id = false;

	for (unsigned i = 0; i < 200 * HWT_FRAME_SIZE; i++) {
		uint64_t byte = 2 + random_below(seed, 254);

		if (i % 2 == 0) {
			bool changes = !is_id && !random_below(seed, rarity);
			bool repeats = !is_id && i % HWT_FRAME_SIZE == 0 && !random_below(seed, 4);

			is_id = changes || repeats;
			id = changes ? 0x10 + random_below(seed, 3) : id;
			byte = is_id ? id << 1 | 1 : byte & 0xfe;
		}
		hwt_buffer_u8(frames, byte);
	}
}

TEST(interleaved_sources_come_apart_as_in_opencsd)
{
	for (uint64_t seed = 1, round = 0; round < 30; round++) {
		struct hwt_buffer frames HWT_CLEANUP(hwt_buffer_fini) = { 0 };
		struct hwt_buffer ours HWT_CLEANUP(hwt_buffer_fini) = { 0 };
		struct hwt_buffer theirs HWT_CLEANUP(hwt_buffer_fini) = { 0 };
		uint64_t sizes[HWT_TRACE_ID_COUNT] = { 0 };
		uint8_t id = (uint8_t)(0x10 + round % 3), current = 0;

		make_random_frames(&seed, round % 2 ? 10 : 60, &frames);
		unpack_with_opencsd(&frames, id, &theirs);
		assert_in_range(theirs.size, 100, 3000);

		/* In two parts, since the current ID must carry over. */
		struct hwt_cursor rest = hwt_cursor_over(frames.bytes, frames.size);
		hwt_frames_unpack(
			hwt_cursor_split(&rest, HWT_FRAME_SIZE * random_below(&seed, 200)), id,
			&current, &ours);
		hwt_frames_unpack(rest, id, &current, &ours);
		assert_same(&ours, &theirs);

		current = 0;
		hwt_frames_count(hwt_cursor_over(frames.bytes, frames.size), &current, sizes);
		assert_int_equal(sizes[id], theirs.size);
	}
}

TEST(opencsd_unpacks_what_we_pack_at_every_length)
{
	struct hwt_buffer bytes HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	for (uint64_t seed = 2; bytes.size < 300;) {
		struct hwt_buffer frames HWT_CLEANUP(hwt_buffer_fini) = { 0 };
		struct hwt_buffer theirs HWT_CLEANUP(hwt_buffer_fini) = { 0 };

		hwt_buffer_u8(&bytes, 1 + random_below(&seed, 255));
		hwt_frames_pack(hwt_cursor_over(bytes.bytes, bytes.size), 0x12, &frames);
		assert_int_equal(frames.size % HWT_FRAME_SIZE, 0);
		unpack_with_opencsd(&frames, 0x12, &theirs);
		assert_same(&bytes, &theirs);
	}
}
