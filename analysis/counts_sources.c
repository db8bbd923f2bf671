#include "analysis/counts_sources.h"

#include <lzma.h>

/* A larger perf.data is sampled, so that a shard need not read it all. */
#define SAMPLES 256
#define SAMPLE_SIZE HWT_KIB(4)

#define LONGEST_LIST 200 /* of missing shards, in characters */

/* ---- The checksum of a recording ---- */

static void mix(uint64_t *sum, uint64_t value)
{
	*sum = lzma_crc64((const uint8_t *)&value, sizeof(value), *sum);
}

/* Only a perf.data has records whose times and IDs tell it from a similar run. */
static enum hwt_status mix_contents(uint64_t *sum, const struct hwt_recording *recording,
				    struct hwt_error *err)
{
	const struct hwt_file *file = &recording->perf.file;
	uint64_t step = recording->perf.events.count ? hwt_max(file->size / SAMPLES, SAMPLE_SIZE)
						     : SAMPLE_SIZE;
	uint8_t sample[SAMPLE_SIZE];

	for (uint64_t offset = 0; offset < file->size; offset += step) {
		size_t size = hwt_min(file->size - offset, SAMPLE_SIZE);

		HWT_TRY(hwt_file_read_into(file, offset, size, sample, err));
		*sum = lzma_crc64(sample, size, *sum);
	}
	mix(sum, file->size);
	hwt_vec_each(record, &recording->fragments.aux_records)
		mix(sum, record->sample.time);
	return HWT_OK;
}

static void mix_call(uint64_t *sum, const struct hwt_call_id *call)
{
	mix(sum, (uint64_t)call->tid << 32 | call->place);
	mix(sum, call->first_instruction);
	mix(sum, call->function_hash);
}

enum hwt_status hwt_counts_source_of(const struct hwt_flow *flow, const struct hwt_call_id *call,
				     struct hwt_counts_source *source, struct hwt_error *err)
{
	const char *path = flow->recording->input.path;

	*source = (struct hwt_counts_source){ .shard = { 0, 1 }, .name = "", .input = path };
	if (flow->options.shard.count > 1) {
		source->shard = flow->options.shard;
		source->name = path;
	}
	mix(&source->recording, hwt_selection_hash(&flow->options.selection));
	if (call)
		mix_call(&source->recording, call);
	return mix_contents(&source->recording, flow->recording, err);
}

/* ---- Sets of sources ---- */

struct recording {
	struct hwt_counts_source first;
	uint32_t shards; /* how many of them the set has */
};

static struct recording *recording_of(const struct hwt_counts_sources *sources,
				      const struct hwt_counts_source *source)
{
	return hwt_map_get(&sources->recordings, source->recording, source->binary);
}

static bool is_complete(const struct recording *recording)
{
	return recording->shards == recording->first.shard.count;
}

static void describe_overlap(const struct hwt_counts_source *source,
			     const struct hwt_counts_source *known, struct hwt_error *err)
{
	struct hwt_shard shard = source->shard;

	if (shard.count == 1 && known->shard.count == 1)
		hwt_error_set(err, "%s and %s have counts of the same recording", known->input,
			      source->input);
	else if (shard.count == 1)
		hwt_error_set(err, "%s has the whole of %s, and %s has its shard %u/%u",
			      source->input, known->name, known->input, known->shard.index,
			      known->shard.count);
	else if (known->shard.count == 1)
		hwt_error_set(err, "%s has shard %u/%u of %s, and %s has the whole of it",
			      source->input, shard.index, shard.count, source->name, known->input);
	else
		hwt_error_set(err, "%s has shard %u/%u of %s, but %s has its shard %u/%u",
			      source->input, shard.index, shard.count, source->name, known->input,
			      known->shard.index, known->shard.count);
}

enum hwt_overlap hwt_counts_sources_overlap(const struct hwt_counts_sources *sources,
					    const struct hwt_counts_source *source,
					    struct hwt_error *err)
{
	const struct recording *known = recording_of(sources, source);
	struct hwt_shard shard = source->shard;

	if (!known)
		return HWT_OVERLAP_NONE;
	if (shard.count == 1 || shard.count != known->first.shard.count) {
		describe_overlap(source, &known->first, err);
		if (shard.count == known->first.shard.count)
			return HWT_OVERLAP_WHOLE_AGAIN;
		return is_complete(known) ? HWT_OVERLAP_ALL : HWT_OVERLAP_SOME;
	}

	const char *input = hwt_map_get(&sources->shards, (uintptr_t)known, shard.index);
	if (!input)
		return HWT_OVERLAP_NONE;
	hwt_error_set(err, "shard %u/%u of %s is given twice, in %s and in %s", shard.index,
		      shard.count, source->name, input, source->input);
	return HWT_OVERLAP_ALL;
}

static struct recording *add_recording(struct hwt_counts_sources *sources,
				       const struct hwt_counts_source *source)
{
	struct recording *recording =
		hwt_map_obtain(&sources->recordings, source->recording, source->binary,
			       &sources->arena, sizeof(*recording));

	if (!recording || recording->shards)
		return recording;
	recording->first = *source;
	recording->first.name = hwt_arena_string(&sources->arena, source->name);
	sources->incomplete++;
	return recording->first.name ? recording : NULL;
}

enum hwt_status hwt_counts_sources_add(struct hwt_counts_sources *sources,
				       const struct hwt_counts_source *source,
				       struct hwt_error *err)
{
	struct hwt_counts_source kept = *source;
	struct hwt_error ignored;

	if (hwt_counts_sources_overlap(sources, source, &ignored) != HWT_OVERLAP_NONE)
		return HWT_OK;

	struct recording *recording = add_recording(sources, source);
	if (!recording ||
	    (source->shard.count > 1 && !hwt_map_put(&sources->shards, (uintptr_t)recording,
						     source->shard.index, (void *)source->input)))
		return hwt_no_memory(err);
	recording->shards++;
	sources->incomplete -= is_complete(recording);
	kept.name = recording->first.name;
	return hwt_vec_add(&sources->list, kept, err);
}

static int by_shard(const void *a, const void *b)
{
	const struct hwt_counts_source *x = a, *y = b;

	if (x->recording != y->recording)
		return hwt_compare(x->recording, y->recording);
	return x->binary != y->binary ? hwt_compare(x->binary, y->binary)
				      : hwt_compare(x->shard.index, y->shard.index);
}

void hwt_counts_sources_complete(struct hwt_counts_sources *sources)
{
	size_t kept = 0;

	hwt_vec_sort(&sources->list, by_shard);
	hwt_vec_each(source, &sources->list) {
		if (is_complete(recording_of(sources, source))) {
			source->shard.count = 1;
			source->name = "";
		}
		if (source->shard.index < source->shard.count)
			sources->list.items[kept++] = *source;
	}
	sources->list.count = kept;
}

/* `present` is the first of a recording's sources, which are in order. */
static void list_missing(const struct hwt_counts_source *present, size_t count,
			 struct hwt_buffer *out)
{
	uint32_t first = 0;

	for (size_t i = 0; i <= count; i++) {
		uint32_t end = i < count ? present[i].shard.index : present->shard.count;

		if (first < end && out->size > LONGEST_LIST) {
			hwt_buffer_text(out, ",...");
			return;
		}
		if (first < end)
			hwt_buffer_printf(out, "%s%u", out->size ? "," : "", first);
		if (first + 1 < end)
			hwt_buffer_printf(out, "-%u", end - 1);
		first = end + 1;
	}
}

bool hwt_counts_sources_next_missing(const struct hwt_counts_sources *sources, size_t *next,
				     struct hwt_error *message)
{
	struct hwt_buffer list HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	while (*next < sources->list.count && sources->list.items[*next].shard.count == 1)
		++*next;
	if (*next == sources->list.count)
		return false;

	const struct hwt_counts_source *first = &sources->list.items[*next];
	uint32_t present = recording_of(sources, first)->shards;
	bool is_one = present + 1 == first->shard.count;

	list_missing(first, present, &list);
	hwt_error_set(message, "%s %s/%u of %s %s missing; %s has its shard %u/%u",
		      is_one ? "shard" : "shards", hwt_buffer_string(&list), first->shard.count,
		      first->name, is_one ? "is" : "are", first->input, first->shard.index,
		      first->shard.count);
	*next += present;
	return true;
}

void hwt_counts_sources_fini(struct hwt_counts_sources *sources)
{
	hwt_vec_fini(&sources->list);
	hwt_map_fini(&sources->recordings);
	hwt_map_fini(&sources->shards);
	hwt_arena_fini(&sources->arena);
}
