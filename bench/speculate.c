/*
 * speculate IN FOLDER
 *
 * Turns an emulated CoreSight recording of one static program on one CPU into an Arm snapshot, as a
 * unit that speculates would have written it: atoms are committed late, some come from wrong paths
 * and are cancelled, and some are mispredicted. The flow stays the same.
 */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "aux/frames.h"
#include "bench/random.h"
#include "decoders/cs-etm/packet.h"
#include "input/open.h"

#define MOST_UNCOMMITTED 78
#define TRACE_ID 0x10

enum {
	COMMIT = 0x2d,
	CANCEL = 0x2e,
	CANCEL_AND_MISPREDICT = 0x2f,
	MISPREDICT = 0x30,
	THREE_ATOMS = 0xf8,
};

struct copy {
	struct hwt_recording recording;
	struct hwt_buffer frames, certain, speculative;
	uint64_t seed;
	unsigned uncommitted;
};

static void put_pair(struct copy *c, unsigned header, unsigned operand)
{
	hwt_buffer_u8(&c->speculative, header);
	hwt_buffer_u8(&c->speculative, operand);
}

static void commit_all_but(struct copy *c, unsigned kept)
{
	if (c->uncommitted <= kept)
		return;
	put_pair(c, COMMIT, c->uncommitted - kept);
	c->uncommitted = kept;
}

/* One packet in 16 holds a wrong guess, or is followed by a wrong path. */
static void put_atoms(struct copy *c, uint8_t header)
{
	bool is_wrong = !pick(&c->seed, 16), has_wrong_path = is_wrong && pick(&c->seed, 2);
	bool is_mispredicted = is_wrong && (header & ~1) == HWT_ETM_OP_ONE_ATOM;

	if (c->uncommitted > 8 + pick(&c->seed, 16))
		commit_all_but(c, pick(&c->seed, 8));
	hwt_buffer_u8(&c->speculative, header ^ is_mispredicted);
	c->uncommitted += hwt_etm_atom_count(hwt_etm_atoms[header]);
	if (has_wrong_path) {
		hwt_buffer_u8(&c->speculative, THREE_ATOMS + pick(&c->seed, 8));
		put_pair(c, is_mispredicted ? CANCEL_AND_MISPREDICT : CANCEL, 3);
	} else if (is_mispredicted) {
		hwt_buffer_u8(&c->speculative, MISPREDICT);
	}
}

static void put_trace_info(struct copy *c)
{
	const uint8_t has_info_and_depth = 0x05;

	put_pair(c, HWT_ETM_OP_TRACE_INFO, has_info_and_depth);
	put_pair(c, 0, c->uncommitted);
}

static void speculate(struct copy *c, const struct hwt_etm_cpu *cpu)
{
	struct hwt_etm_reader reader = { .packets = hwt_cursor_of(&c->certain), .cpu = cpu };

	while (hwt_cursor_left(&reader.packets)) {
		const uint8_t *start = reader.packets.at;
		enum hwt_etm_packet_kind kind = hwt_etm_read_packet(&reader).kind;

		if (kind == HWT_ETM_ATOMS)
			put_atoms(c, *start);
		else if (kind == HWT_ETM_TRACE_INFO)
			put_trace_info(c);
		else
			hwt_buffer_put(&c->speculative, start, (size_t)(reader.packets.at - start));
		c->uncommitted += kind == HWT_ETM_EXCEPTION;
	}
	commit_all_but(c, 0);
}

static enum hwt_status write_trace(struct copy *c, const struct hwt_etm_cpu *cpu, FILE *out,
				   struct hwt_error *err)
{
	hwt_vec_each(fragment, &c->recording.fragments.list) {
		uint8_t id = 0;

		c->frames.size = c->certain.size = c->speculative.size = 0;
		hwt_vec_each(extent, &fragment->extents)
			HWT_TRY(hwt_file_read(&c->recording.perf.file, extent->file_offset,
					      extent->size, &c->frames, err));
		hwt_frames_unpack(hwt_cursor_of(&c->frames), cpu->trace_id, &id, &c->certain);
		speculate(c, cpu);
		c->frames.size = 0;
		hwt_frames_pack(hwt_cursor_of(&c->speculative), TRACE_ID, &c->frames);
		fwrite(c->frames.bytes, 1, c->frames.size, out);
	}
	return HWT_OK;
}

static void write_core(const struct hwt_history *history, FILE *out)
{
	fputs("[device]\nname=core\nclass=core\ntype=Cortex-A53\n", out);
	hwt_vec_each(space, &history->spaces) {
		hwt_vec_each(node, &(*space)->mappings) {
			const struct hwt_mapping *m = &node->mapping;

			if (access(m->image->path, R_OK) == 0)
				fprintf(out,
					"[dump%" PRIx64 "]\nfile=%s\naddress=%#" PRIx64
					"\noffset=%#" PRIx64 "\nlength=%#" PRIx64 "\n",
					m->start, m->image->path, m->start, m->offset,
					m->end - m->start);
		}
	}
}

static enum hwt_status write_snapshot(struct copy *c, struct hwt_error *err)
{
	const struct hwt_etm_cpu *cpu = c->recording.metadata.etm.cpus.items;
	FILE *top = fopen("snapshot.ini", "w"), *core = fopen("core.ini", "w"),
	     *unit = fopen("unit.ini", "w"), *buffers = fopen("trace.ini", "w"),
	     *trace = fopen("trace.bin", "w");

	if (!top || !core || !unit || !buffers || !trace)
		return hwt_fail_errno(err, "cannot write the snapshot");
	fputs("[snapshot]\nversion=1.0\n[device_list]\ncore=core.ini\nunit=unit.ini\n"
	      "[trace]\nmetadata=trace.ini\n",
	      top);
	fputs("[trace_buffers]\nbuffers=buffer\n[buffer]\nname=etr\nfile=trace.bin\n"
	      "format=coresight\n[core_trace_sources]\ncore=unit\n",
	      buffers);
	fprintf(unit,
		"[device]\nname=unit\nclass=trace_source\ntype=ETM4\n[regs]\nTRCTRACEIDR=%d\n"
		"TRCCONFIGR=%#x\nTRCIDR0=%#x\nTRCIDR1=%#x\nTRCIDR2=%#x\nTRCIDR8=%d\n",
		TRACE_ID, cpu->config, cpu->idr0, cpu->idr1, cpu->idr2, MOST_UNCOMMITTED);
	write_core(&c->recording.history, core);
	HWT_TRY(write_trace(c, cpu, trace, err));
	if (fclose(top) | fclose(core) | fclose(unit) | fclose(buffers) | fclose(trace))
		return hwt_fail_errno(err, "cannot write the snapshot");
	return HWT_OK;
}

static enum hwt_status convert(struct copy *c, const char *from, const char *folder,
			       struct hwt_error *err)
{
	HWT_TRY(hwt_recording_open(&c->recording, &(struct hwt_input){ .path = from }, err));
	if (!c->recording.metadata.etm.cpus.count)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED, "%s has no CoreSight trace", from);
	if (mkdir(folder, 0777) != 0 || chdir(folder) != 0)
		return hwt_fail_errno(err, "cannot make %s", folder);
	return write_snapshot(c, err);
}

int main(int argc, char **argv)
{
	static struct copy copy;
	struct hwt_error err = { .message = "usage: speculate IN FOLDER" };

	if (argc == 3 && convert(&copy, argv[1], argv[2], &err) == HWT_OK)
		return 0;
	fprintf(stderr, "%s\n", err.message);
	return 1;
}
