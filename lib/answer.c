#include "lib/answer.h"

#include "lib/places.h"

/* What lies before the structure that the caller sees. It is in its own arena. */
struct header {
	struct hwt_arena arena;
};

static void *allocate(struct lib_answer *answer, size_t size)
{
	void *bytes = hwt_arena_alloc(&answer->arena, size);

	answer->has_failed |= !bytes;
	return bytes;
}

const void *lib_answer_copy(struct lib_answer *answer, const void *bytes, size_t size)
{
	void *copy = allocate(answer, size);

	return copy ? memcpy(copy, bytes, size) : NULL;
}

const char *lib_answer_string(struct lib_answer *answer, const char *string)
{
	return lib_answer_copy(answer, string, strlen(string) + 1);
}

const struct hwtrace_function *lib_answer_function(struct lib_answer *answer, hwtrace *trace,
						   const struct hwt_function *function)
{
	const struct hwtrace_function *shown = lib_function(trace, function);

	answer->has_failed |= !shown;
	return shown;
}

const struct hwtrace_place *lib_answer_place(struct lib_answer *answer, hwtrace *trace,
					     const struct hwt_location *location)
{
	struct hwtrace_place *place = allocate(answer, sizeof(*place));

	answer->has_failed |= place && !lib_set_place(trace, place, location);
	return place;
}

void *lib_answer_list(struct lib_answer *answer, size_t count)
{
	return allocate(answer, hwt_max(count, 1) * sizeof(void *));
}

const void *lib_answer_finish(struct lib_answer *answer, hwtrace *trace, const void *root,
			      size_t size)
{
	struct header *header = allocate(answer, sizeof(*header) + size);

	if (!header || answer->has_failed) {
		(void)hwt_no_memory(&trace->error);
		return NULL;
	}
	if (hwt_images_check(&hwt_session_recording(trace->session)->history.images,
			     &trace->error) != HWT_OK)
		return NULL;
	header->arena = answer->arena;
	*answer = (struct lib_answer){ 0 };
	return memcpy(header + 1, root, size);
}

void hwtrace_free(const void *answer)
{
	if (!answer)
		return;

	struct hwt_arena arena = ((const struct header *)answer - 1)->arena;
	hwt_arena_fini(&arena);
}
