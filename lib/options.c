#include "lib/options.h"

enum hwt_status lib_copy_sized(void *ours, size_t size, const void *theirs, const char *name,
			       struct hwt_error *err)
{
	size_t their_size;

	memset(ours, 0, size);
	if (!theirs)
		return HWT_OK;
	memcpy(&their_size, theirs, sizeof(their_size));
	if (their_size < sizeof(their_size))
		return hwt_fail(err, HWT_ERR_USAGE, "the size in struct %s is not set", name);
	for (size_t i = size; i < their_size; i++) {
		if (((const uint8_t *)theirs)[i])
			return hwt_fail(err, HWT_ERR_UNSUPPORTED,
					"struct %s uses a member that libhwtrace " HWT_VERSION
					" lacks",
					name);
	}
	memcpy(ours, theirs, hwt_min(their_size, size));
	return HWT_OK;
}

enum hwt_status lib_check_bits(const char *member, uint64_t bits, uint64_t known,
			       struct hwt_error *err)
{
	if (!(bits & ~known))
		return HWT_OK;
	return hwt_fail(err, HWT_ERR_UNSUPPORTED,
			"%s has the bits %#" PRIx64 ", which libhwtrace " HWT_VERSION " lacks",
			member, bits & ~known);
}

enum hwt_status lib_choose(const char *member, const char *text, const char *const *choices,
			   unsigned *number, struct hwt_error *err)
{
	struct hwt_buffer list HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	for (*number = 0; choices[*number]; ++*number) {
		if (strcmp(text, choices[*number]) == 0)
			return HWT_OK;
		hwt_buffer_item(&list, choices[*number]);
	}
	return hwt_fail(err, HWT_ERR_USAGE, "%s takes one of %s, not '%s'", member,
			hwt_buffer_string(&list), text);
}

static enum hwt_status check_folder(const char *member, const char *path, struct hwt_error *err)
{
	if (!path || hwt_is_folder(path))
		return HWT_OK;
	return hwt_fail(err, HWT_ERR_USAGE, "%s needs a folder, and %s is not one", member, path);
}

static bool copy_string(struct hwt_arena *arena, const char *string, const char **copy)
{
	*copy = string ? hwt_arena_string(arena, string) : NULL;
	return *copy || !string;
}

/* False if memory ran out. */
static bool copy_strings(struct hwt_input *input, const struct hwtrace_options *given,
			 struct hwt_arena *arena)
{
	struct hwt_search_options *search = &input->search;
	const char *copy;

	for (const char *const *text = given->registers; text && *text; text++) {
		if (!copy_string(arena, *text, &copy) || !hwt_vec_push(&input->registers, copy))
			return false;
	}
	for (const char *const *text = given->images; text && *text; text++) {
		if (!copy_string(arena, *text, &copy) || !hwt_vec_push(&input->images, copy))
			return false;
	}
	return copy_string(arena, given->symfs, &search->symfs) &&
	       copy_string(arena, given->buildid_dir, &search->buildid_dir) &&
	       copy_string(arena, given->vmlinux, &search->vmlinux) &&
	       copy_string(arena, given->kallsyms, &search->kallsyms) &&
	       copy_string(arena, given->guestvmlinux, &search->guest_vmlinux) &&
	       copy_string(arena, given->guestkallsyms, &search->guest_kallsyms) &&
	       copy_string(arena, given->buffer, &input->buffer) &&
	       copy_string(arena, given->cpu_model, &input->cpu_model);
}

static enum hwt_status take_choices(struct hwt_session_options *options,
				    const struct hwtrace_options *given, struct hwt_error *err)
{
	unsigned number;

	if (given->raw) {
		HWT_TRY(lib_choose("raw", given->raw, hwt_raw_choices, &number, err));
		options->input.raw = hwt_raw_protocol(number);
	}
	if (given->engine) {
		HWT_TRY(lib_choose("engine", given->engine, hwt_engine_choices, &number, err));
		options->engine = number;
		options->has_engine = true;
	}
	return HWT_OK;
}

enum hwt_status lib_take_options(struct hwt_session_options *options,
				 const struct hwtrace_options *theirs, struct hwt_arena *arena,
				 struct hwt_error *err)
{
	struct hwtrace_options given;

	HWT_TRY(LIB_COPY(hwtrace_options, &given, theirs, err));
	HWT_TRY(lib_check_bits("flags", given.flags,
			       HWTRACE_FORMATTED | HWTRACE_INLINE | HWTRACE_STRICT, err));
	HWT_TRY(check_folder("symfs", given.symfs, err));
	HWT_TRY(check_folder("buildid_dir", given.buildid_dir, err));
	HWT_TRY(take_choices(options, &given, err));
	if (!copy_strings(&options->input, &given, arena))
		return hwt_no_memory(err);
	options->jobs = given.jobs;
	options->per_thread = given.per_thread;
	options->input.formatted = given.flags & HWTRACE_FORMATTED;
	options->has_inline = given.flags & HWTRACE_INLINE;
	options->strict = given.flags & HWTRACE_STRICT;

	const struct hwt_selection_text selection = { given.cpu, given.pid, given.tid, given.time,
						      given.call };
	return hwt_parse_selection(options, &selection, err);
}
