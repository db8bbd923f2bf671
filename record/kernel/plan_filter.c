/*
 * Address filters, from perf's syntax to the kernel's:
 *
 * filter|start|stop|tracestop START [/ SIZE_OR_LAST_SYMBOL] [@FILE]
 *
 * START is a number, a function with an optional #N to pick among functions of one name, or * for
 * all of FILE. In a file the kernel wants offsets; without one, the kernel's own addresses.
 */
#include <limits.h>

#include "base/causes.h"
#include "record/kernel/planner.h"
#include "record/path.h"
#include "sideband/kallsyms.h"

struct filter {
	const char *action;
	bool is_range;
	uint64_t start, size;
	char path[PATH_MAX]; /* empty for the kernel */
};

/* The words of one filter. Those not given are NULL. */
struct words {
	const char *action, *start, *size, *file;
};

struct parser {
	struct hwt_planner *p;
	const char *at;
};

static bool take(struct parser *parser, char wanted)
{
	parser->at += strspn(parser->at, " \t\n");

	bool is_there = *parser->at == wanted;
	parser->at += is_there;
	return is_there;
}

/* With its "#N", which may stand apart. */
static const char *take_word(struct parser *parser, const char *stops)
{
	const char *word = parser->at += strspn(parser->at, " \t\n");
	int length = (int)strcspn(word, stops);

	parser->at += length;
	if (!take(parser, '#'))
		return hwt_arena_printf(&parser->p->plan->strings, "%.*s", length, word);

	const char *rank = parser->at;
	parser->at += strspn(rank, "0123456789");
	return hwt_arena_printf(&parser->p->plan->strings, "%.*s#%.*s", length, word,
				(int)(parser->at - rank), rank);
}

static struct words take_words(struct parser *parser)
{
	struct words words = { .action = take_word(parser, " \t\n,") };

	words.start = take_word(parser, " \t\n,/@#");
	if (take(parser, '/'))
		words.size = take_word(parser, " \t\n,@#");
	if (take(parser, '@'))
		words.file = take_word(parser, " \t\n,");
	take(parser, ',');
	return words;
}

/* Sets `*start` and `*end` to those of a function, or of the whole file. */
static enum hwt_status locate(const struct hwt_planner *p, const struct filter *filter,
			      const char *word, uint64_t *start, uint64_t *end)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };
	struct hwt_symbols found HWT_CLEANUP(hwt_symbols_fini) = { 0 };
	struct hwt_buffer kallsyms HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const char *mark = strchrnul(word, '#'),
		   *home = *filter->path ? filter->path : "the kernel";
	const char *name = hwt_arena_printf(&p->plan->strings, "%.*s", (int)(mark - word), word);
	uint64_t rank = *mark ? strtoull(mark + 1, NULL, 10) : 1;

	if (!name)
		return hwt_no_memory(p->err);
	HWT_TRY(*filter->path ? hwt_elf_open(&elf, filter->path, p->err)
			      : hwt_read_whole("/proc/kallsyms", &kallsyms, p->err));
	if (elf.handle && strcmp(word, "*") == 0) {
		*start = 0;
		*end = elf.size;
		return HWT_OK;
	}
	HWT_TRY(elf.handle ? hwt_symbols_load(&found, &elf, name, p->err)
			   : hwt_kallsyms_load(&found, hwt_cursor_of(&kallsyms), name, 0, p->err));
	if (!found.list.count)
		return hwt_fail_for(p->err, HWT_ERR_USAGE, HWT_CAUSE_FILTER,
				    "%s has no function %s%s", home, name,
				    elf.handle ? "" : "; for a program or library, add @FILE");
	if (!rank || rank > found.list.count || (!*mark && found.list.count > 1))
		return hwt_fail_for(p->err, HWT_ERR_USAGE, HWT_CAUSE_FILTER,
				    "%s has %zu function%s called %s; choose by order of address "
				    "with #1 to #%zu",
				    home, found.list.count, hwt_plural(found.list.count), name,
				    found.list.count);
	*start = found.list.items[rank - 1].start;
	*end = found.list.items[rank - 1].end;
	return HWT_OK;
}

/* Without @FILE: the kernel if that is traced, or else the command. */
static enum hwt_status choose_file(const struct hwt_planner *p, const char *file,
				   struct filter *filter)
{
	if (!file && p->plan->traces_kernel)
		return HWT_OK;
	if (!file && !hwt_attaches(p->options) && hwt_has_command(p->options))
		file = hwt_find_in_path(*p->options->command, &p->plan->strings);
	if (!file)
		return hwt_fail_for(p->err, HWT_ERR_USAGE, HWT_CAUSE_FILTER_WITHOUT_FILE,
				    "the filter needs @FILE, as the kernel is not traced");
	if (p->is_cpu_wide)
		return hwt_fail_for(
			p->err, HWT_ERR_USAGE, HWT_CAUSE_FILTER_ON_CPUS,
			"the kernel filters by file only when it records tasks, not whole CPUs");
	if (!realpath(file, filter->path))
		return hwt_fail_errno_for(p->err, HWT_CAUSE_FILTER, "cannot find %s", file);
	if (strpbrk(filter->path, " ,\n"))
		return hwt_fail(p->err, HWT_ERR_USAGE,
				"the kernel cannot filter by %s, as it has a space or a comma",
				filter->path);
	return HWT_OK;
}

static enum hwt_status resolve(const struct hwt_planner *p, struct words words,
			       struct filter *filter)
{
	static const char *const actions[] = { "filter", "tracestop", "start", "stop" };
	uint64_t end = 0, ignored;

	for (size_t i = 0; words.action && i < HWT_COUNT(actions); i++) {
		if (strcmp(words.action, actions[i]) == 0)
			*filter = (struct filter){ .action = i == 1 ? "stop" : actions[i],
						   .is_range = i < 2 || words.size };
	}
	if (!filter->action || !words.start || !*words.start)
		return hwt_fail_for(p->err, HWT_ERR_USAGE, HWT_CAUSE_FILTER_SYNTAX,
				    "a filter has the form 'filter|start|stop|tracestop START [/ "
				    "SIZE] [@FILE]', such as 'filter main @ ./prog'");
	HWT_TRY(choose_file(p, words.file, filter));
	if (!hwt_text_is_number(hwt_text_of(words.start), 0, &filter->start))
		HWT_TRY(locate(p, filter, words.start, &filter->start, &end));
	if (words.size && hwt_text_is_number(hwt_text_of(words.size), 0, &filter->size))
		end = filter->start + filter->size;
	else if (words.size)
		HWT_TRY(locate(p, filter, words.size, &ignored, &end));
	if (filter->is_range && end <= filter->start)
		return hwt_fail_for(p->err, HWT_ERR_USAGE, HWT_CAUSE_FILTER,
				    "the range from %s is empty; give / SIZE, or a later function",
				    words.start);
	filter->size = end - filter->start;
	return HWT_OK;
}

static enum hwt_status check_kind(const struct hwt_planner *p, const struct filter *filter,
				  bool first_is_range)
{
	if (p->plan->metadata.protocol == HWT_PROTOCOL_INTEL_PT &&
	    (!filter->is_range || strcmp(filter->action, "start") == 0))
		return hwt_fail(p->err, HWT_ERR_USAGE,
				"Intel PT filters only by ranges: use filter or tracestop");
	if (p->plan->metadata.protocol == HWT_PROTOCOL_CS_ETM &&
	    (filter->is_range != first_is_range || filter->is_range != (*filter->action == 'f')))
		return hwt_fail(p->err, HWT_ERR_USAGE,
				"CoreSight takes either filter ranges, or start and stop addresses "
				"with no size");
	return HWT_OK;
}

enum hwt_status hwt_plan_filter(struct hwt_planner *p, struct hwt_trace_event_plan *trace)
{
	struct hwt_buffer out HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct parser parser = { p, trace->spec->filter };
	int64_t most = hwt_host_number(
		hwt_host_read(p->host, HWT_PMUS "%s/nr_addr_filters", trace->config.pmu), 10, 0);
	bool first_is_range = false;

	if (!parser.at)
		return HWT_OK;
	for (int64_t count = 0; !count || parser.at[strspn(parser.at, " \t\n")]; count++) {
		struct filter filter = { 0 };

		HWT_TRY(resolve(p, take_words(&parser), &filter));
		first_is_range |= !count && filter.is_range;
		HWT_TRY(check_kind(p, &filter, first_is_range));
		if (count == most)
			return hwt_fail(p->err, HWT_ERR_USAGE,
					"this machine's %s takes at most %" PRId64
					" address filters",
					trace->config.pmu, most);
		trace->filter_addresses += filter.is_range ? 2 : 1;
		hwt_buffer_printf(&out, "%s%s 0x%" PRIx64, count ? "," : "", filter.action,
				  filter.start);
		if (filter.is_range)
			hwt_buffer_printf(&out, "/0x%" PRIx64, filter.size);
		hwt_buffer_printf(&out, "%s%s", *filter.path ? "@" : "", filter.path);
	}
	HWT_TRY(hwt_buffer_check(&out, p->err));
	p->plan->filter = hwt_arena_string(&p->plan->strings, hwt_buffer_string(&out));
	return p->plan->filter ? HWT_OK : hwt_no_memory(p->err);
}
