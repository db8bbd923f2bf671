#include "input/streams.h"

#include "base/causes.h"
#include "base/limits.h"
#include "base/workers.h"

static enum hwt_status add_chunk(struct hwt_streams *streams, const struct hwt_fragment *fragment,
				 struct hwt_stream wanted, uint64_t size, struct hwt_error *err)
{
	uint64_t key = (uint64_t)(uint32_t)wanted.cpu << 32 | (uint32_t)wanted.tid;
	uint64_t source = (uintptr_t)fragment->buffer << 8 | (uint8_t)wanted.trace_id;
	struct hwt_stream *stream = hwt_map_get(&streams->by_key, key, source);

	if (!stream) {
		wanted.buffer = fragment->buffer;
		wanted.index = streams->list.count;
		stream = hwt_arena_copy(&streams->arena, &wanted, sizeof(wanted));
		if (!stream || !hwt_map_put(&streams->by_key, key, source, stream))
			return hwt_no_memory(err);
		HWT_TRY(hwt_vec_add(&streams->list, stream, err));
	}
	return hwt_vec_add(&streams->chunks, ((struct hwt_chunk){ fragment, stream, .size = size }),
			   err);
}

/* Our recorder leaves out only a CPU that was offline when it looked. That CPU's trace is a gap. */
static enum hwt_status registers_of(const struct hwt_recording *recording, int cpu,
				    const struct hwt_etm_cpu **registers, struct hwt_error *err)
{
	*registers = hwt_etm_find_cpu(&recording->metadata.etm, cpu);
	if (*registers || recording->is_ours)
		return HWT_OK;
	return hwt_fail(err, HWT_ERR_CORRUPT,
			"%s has trace from CPU %d, but no metadata for CPU %d; another CPU's "
			"registers could decode it wrongly",
			recording->perf.file.path, cpu, cpu);
}

/* Old recorders did not put the CPU in a per-thread AUX record. */
static const struct hwt_etm_cpu *guess_registers(struct hwt_recording *recording)
{
	const struct hwt_etm_metadata *etm = &recording->metadata.etm;
	const struct hwt_etm_cpu *registers = hwt_etm_fallback_cpu(etm);

	if (hwt_etm_cpus_differ(etm))
		hwt_note(&recording->notes, HWT_NOTE_WARNING,
			 "an AUX record names no CPU, so the registers of CPU %d are used. The "
			 "CPUs' registers differ, "
			 "so the result may be wrong; record again with the CPU (perf record "
			 "--sample-cpu)",
			 registers->cpu);
	else
		hwt_note(&recording->notes, HWT_NOTE_DETAIL,
			 "an AUX record names no CPU, so the registers of CPU %d are used; all "
			 "CPUs have the same",
			 registers->cpu);
	return registers;
}

/* A raw buffer holds one CPU's bytes, and only its AUX record says whose. */
static enum hwt_status add_raw(struct hwt_streams *streams, struct hwt_recording *recording,
			       const struct hwt_fragment *fragment, struct hwt_error *err)
{
	struct hwt_stream stream = { .cpu = fragment->cpu,
				     .tid = fragment->tid,
				     .trace_id = HWT_NONE };

	if (recording->metadata.protocol == HWT_PROTOCOL_CS_ETM) {
		if (fragment->cpu == HWT_NONE)
			stream.etm = guess_registers(recording);
		else
			HWT_TRY(registers_of(recording, fragment->cpu, &stream.etm, err));
	}
	return add_chunk(streams, fragment, stream, fragment->size, err);
}

/* A formatted fragment that was lost whole is charged to the CPU that should have collected it. */
static enum hwt_status add_loss(struct hwt_streams *streams, const struct hwt_metadata *metadata,
				const struct hwt_fragment *fragment, struct hwt_error *err)
{
	struct hwt_stream stream = { .cpu = fragment->cpu,
				     .tid = fragment->tid,
				     .trace_id = HWT_NONE };

	stream.etm = hwt_etm_find_cpu(&metadata->etm, fragment->cpu);
	if (stream.etm)
		stream.trace_id = hwt_trace_id_of(&metadata->trace_ids, stream.etm);
	else
		stream.etm = hwt_etm_fallback_cpu(&metadata->etm);
	return add_chunk(streams, fragment, stream, 0, err);
}

/* A formatted buffer mixes all the CPUs of a sink, whichever of them collected it. */
static enum hwt_status add_formatted(struct hwt_streams *streams,
				     const struct hwt_recording *recording,
				     const struct hwt_fragment *fragment, const uint64_t *sizes,
				     struct hwt_error *err)
{
	const struct hwt_metadata *metadata = &recording->metadata;
	size_t chunks_before = streams->chunks.count;

	for (uint8_t id = 1; id <= HWT_LAST_TRACE_ID; id++) {
		struct hwt_stream stream = { .tid = fragment->tid, .trace_id = id };

		if (!sizes[id])
			continue;
		stream.cpu =
			hwt_trace_id_owner(&metadata->trace_ids, &metadata->etm, fragment->cpu, id);
		if (stream.cpu != HWT_NONE)
			HWT_TRY(registers_of(recording, stream.cpu, &stream.etm, err));
		HWT_TRY(add_chunk(streams, fragment, stream, sizes[id], err));
	}
	if (streams->chunks.count == chunks_before && fragment->loss_before)
		return add_loss(streams, metadata, fragment, err);
	return HWT_OK;
}

/* The trace unit that wrote to a named buffer: under `id`, if that is not HWT_NONE. */
static const struct hwt_etm_cpu *unit_in(const struct hwt_etm_metadata *etm, const char *buffer,
					 int id)
{
	hwt_vec_each(unit, &etm->cpus) {
		if (strcmp(unit->buffer, buffer) == 0 &&
		    (id == HWT_NONE || unit->has_any_id || unit->trace_id == id))
			return unit;
	}
	return NULL;
}

/* A source whose trace ID the snapshot leaves out is taken to have any ID that is left over. */
static bool is_other_source(const struct hwt_recording *recording, const char *buffer, int id)
{
	hwt_vec_each(other, &recording->other_sources) {
		if (strcmp(other->buffer, buffer) == 0 &&
		    (other->trace_id == id || other->trace_id == HWT_NONE))
			return true;
	}
	return false;
}

/*
 * A buffer that did not come through Linux has no CPU of its own. Each trace unit names the buffer
 * that it writes to.
 */
static enum hwt_status add_named(struct hwt_streams *streams, struct hwt_recording *recording,
				 const struct hwt_fragment *fragment, const uint64_t *sizes,
				 struct hwt_error *err)
{
	for (int slot = fragment->formatted; slot <= HWT_LAST_TRACE_ID; slot++) {
		int id = slot ? slot : HWT_NONE;
		const struct hwt_etm_cpu *unit =
			unit_in(&recording->metadata.etm, fragment->buffer, id);
		struct hwt_stream stream = { .cpu = unit ? unit->cpu : HWT_NONE,
					     .tid = HWT_NONE,
					     .trace_id = id,
					     .etm = unit };

		if (unit && !slot && unit->trace_id)
			stream.trace_id = unit->trace_id;
		if (!sizes[slot] || (!unit && is_other_source(recording, fragment->buffer, id)))
			continue;
		if (!unit && slot && !*fragment->buffer)
			hwt_note_for(&recording->notes, HWT_NOTE_NOTICE, HWT_CAUSE_OTHER_TRACE_ID,
				     "trace ID %#x is not the one given, and is passed over",
				     (unsigned)id);
		else
			HWT_TRY(add_chunk(streams, fragment, stream, sizes[slot], err));
	}
	return HWT_OK;
}

static int by_source(const void *a, const void *b)
{
	const struct hwt_stream *x = *(struct hwt_stream *const *)a,
				*y = *(struct hwt_stream *const *)b;

	if (x->cpu != y->cpu)
		return hwt_compare((unsigned)x->cpu, (unsigned)y->cpu);
	if (x->buffer != y->buffer)
		return hwt_compare(x->index, y->index);
	return x->tid != y->tid ? hwt_compare(x->tid, y->tid)
				: hwt_compare(x->trace_id, y->trace_id);
}

/* Counting a formatted fragment's bytes means reading it all, so many are counted at once. */
#define BATCH 1024

/* Reading a fragment at all takes about as long as counting so many of its bytes. */
#define READ_COST HWT_KIB(4)

struct source_sizes {
	uint64_t by_id[HWT_TRACE_ID_COUNT];
	struct hwt_bookmarks bookmarks; /* of all sources */
};

struct byte_counts {
	const struct hwt_file *file;
	const struct hwt_fragment *fragments;
	HWT_VEC(struct source_sizes) sizes;
};

static void byte_counts_fini(struct byte_counts *byte_counts)
{
	hwt_vec_each(sizes, &byte_counts->sizes)
		hwt_vec_fini(&sizes->bookmarks);
	hwt_vec_fini(&byte_counts->sizes);
}

static enum hwt_status count_bytes(void *shared, size_t index, struct hwt_error *err)
{
	const struct byte_counts *byte_counts = shared;
	const struct hwt_fragment *fragment = &byte_counts->fragments[index];
	struct source_sizes *sizes = &byte_counts->sizes.items[index];

	sizes->bookmarks.count = 0;
	if (fragment->formatted)
		return hwt_fragment_count_by_id(byte_counts->file, fragment, sizes->by_id,
						&sizes->bookmarks, err);
	memset(sizes->by_id, 0, sizeof(sizes->by_id));
	sizes->by_id[0] = fragment->size;
	return HWT_OK;
}

static enum hwt_status keep_bookmarks(struct hwt_chunk *chunk, const struct hwt_bookmarks *all,
				      struct hwt_error *err)
{
	hwt_vec_each(bookmark, all) {
		if (bookmark->current_id == chunk->stream->trace_id)
			HWT_TRY(hwt_vec_add(&chunk->bookmarks, *bookmark, err));
	}
	return HWT_OK;
}

static enum hwt_status add_fragment(struct hwt_streams *streams, struct hwt_recording *recording,
				    const struct hwt_fragment *fragment,
				    const struct source_sizes *sizes, struct hwt_error *err)
{
	size_t first = streams->chunks.count;

	if (fragment->buffer)
		HWT_TRY(add_named(streams, recording, fragment, sizes->by_id, err));
	else if (fragment->formatted)
		HWT_TRY(add_formatted(streams, recording, fragment, sizes->by_id, err));
	else
		HWT_TRY(add_raw(streams, recording, fragment, err));
	for (size_t i = first; i < streams->chunks.count; i++)
		HWT_TRY(keep_bookmarks(&streams->chunks.items[i], &sizes->bookmarks, err));
	return HWT_OK;
}

static enum hwt_status add_batch(struct hwt_streams *streams, struct hwt_recording *recording,
				 struct byte_counts *byte_counts, size_t count, unsigned jobs,
				 struct hwt_error *err)
{
	uint64_t cost = 0;

	for (size_t i = 0; i < count; i++) {
		if (byte_counts->fragments[i].formatted)
			cost += READ_COST + byte_counts->fragments[i].size;
	}
	HWT_TRY(hwt_parallel_for(count, (unsigned)hwt_min(jobs, 1 + cost / HWT_MIB(1)), count_bytes,
				 byte_counts, err));
	for (size_t i = 0; i < count; i++)
		HWT_TRY(add_fragment(streams, recording, &byte_counts->fragments[i],
				     &byte_counts->sizes.items[i], err));
	return HWT_OK;
}

enum hwt_status hwt_streams_find(struct hwt_streams *streams, struct hwt_recording *recording,
				 unsigned jobs, struct hwt_error *err)
{
	struct byte_counts byte_counts HWT_CLEANUP(
		byte_counts_fini) = { .file = &recording->perf.file };
	size_t count = recording->fragments.list.count;

	if (count && !hwt_vec_obtain(&byte_counts.sizes, hwt_min(count, BATCH) - 1))
		return hwt_no_memory(err);
	for (size_t first = 0; first < count; first += BATCH) {
		byte_counts.fragments = &recording->fragments.list.items[first];
		HWT_TRY(add_batch(streams, recording, &byte_counts, hwt_min(count - first, BATCH),
				  jobs, err));
	}
	hwt_vec_sort(&streams->list, by_source);

	size_t cpus = 0;
	for (size_t i = 0; i < streams->list.count; i++) {
		streams->list.items[i]->index = i;
		streams->list.items[i]->metadata = &recording->metadata;
		cpus += !i || streams->list.items[i]->cpu != streams->list.items[i - 1]->cpu;
	}
	return hwt_check_limit(cpus, HWT_MOST_CPUS, "CPUs", err);
}

void hwt_streams_fini(struct hwt_streams *streams)
{
	hwt_vec_fini(&streams->list);
	hwt_vec_each(chunk, &streams->chunks)
		hwt_vec_fini(&chunk->bookmarks);
	hwt_vec_fini(&streams->chunks);
	hwt_map_fini(&streams->by_key);
	hwt_arena_fini(&streams->arena);
}
