#include "sideband/jit.h"

#include "base/map.h"

#define MAGIC 0x4a695444 /* "JiTD" */
#define HEADER_SIZE 40
#define RECORD_HEADER_SIZE 16
#define FLAG_ARCH_TIMESTAMP 1

enum {
	CODE_LOAD,
	CODE_MOVE
};

struct parser {
	struct hwt_jitdump *dump;
	struct hwt_map by_code_index; /* indexes of `functions`, by the compiler's code index */
	struct hwt_arena arena;
};

static void parser_fini(struct parser *p)
{
	hwt_map_fini(&p->by_code_index);
	hwt_arena_fini(&p->arena);
}

static enum hwt_status take_load(struct parser *p, uint64_t time, struct hwt_cursor body,
				 struct hwt_error *err)
{
	struct hwt_jit_function function = { .time = time, .address = hwt_cursor_u64(&body) };
	uint64_t size = hwt_cursor_u64(&body);
	size_t *index = hwt_map_obtain(&p->by_code_index, hwt_cursor_u64(&body), 0, &p->arena,
				       sizeof(*index));

	if (!index)
		return hwt_no_memory(err);
	function.name = hwt_text_of(hwt_cursor_string(&body));
	function.code = hwt_cursor_split(&body, size);
	p->dump->is_cut_short |= body.overrun;
	*index = p->dump->functions.count;
	return hwt_vec_add(&p->dump->functions, function, err);
}

static enum hwt_status take_move(struct parser *p, uint64_t time, struct hwt_cursor body,
				 struct hwt_error *err)
{
	hwt_cursor_skip(&body, 8); /* where it was */

	uint64_t address = hwt_cursor_u64(&body);
	hwt_cursor_skip(&body, 8); /* its size */

	const size_t *index = hwt_map_get(&p->by_code_index, hwt_cursor_u64(&body), 0);
	if (!index || body.overrun)
		return HWT_OK;

	struct hwt_jit_function function = p->dump->functions.items[*index];
	function.time = time;
	function.address = address;
	return hwt_vec_add(&p->dump->functions, function, err);
}

enum hwt_status hwt_jitdump_parse(struct hwt_jitdump *dump, struct hwt_cursor file,
				  const char *name, struct hwt_error *err)
{
	struct parser p HWT_CLEANUP(parser_fini) = { .dump = dump };
	struct hwt_cursor header = file;
	uint32_t magic = hwt_cursor_u32(&header);

	hwt_cursor_skip(&header, 4); /* the version */

	uint32_t header_size = hwt_cursor_u32(&header);
	hwt_cursor_skip(&header, 20); /* machine, padding, process and time */
	dump->counts_ticks = hwt_cursor_u64(&header) & FLAG_ARCH_TIMESTAMP;
	if (magic != MAGIC || header_size < HEADER_SIZE || !hwt_cursor_skip(&file, header_size))
		return hwt_fail(err, HWT_ERR_CORRUPT, "%s is not a little-endian jitdump", name);

	while (hwt_cursor_left(&file)) {
		uint32_t kind = hwt_cursor_u32(&file);
		uint64_t size = hwt_cursor_u32(&file), time = hwt_cursor_u64(&file);
		struct hwt_cursor body = hwt_cursor_split(&file, size - RECORD_HEADER_SIZE);

		if (file.overrun)
			break;
		hwt_cursor_skip(&body, 16); /* process, thread, and the address once more */
		if (kind == CODE_LOAD || kind == CODE_MOVE)
			HWT_TRY((kind == CODE_LOAD ? take_load : take_move)(&p, time, body, err));
	}
	dump->is_cut_short |= file.overrun;
	return HWT_OK;
}

void hwt_jitdump_fini(struct hwt_jitdump *dump)
{
	hwt_vec_fini(&dump->functions);
}

/* Gives the function that was appended last the source file that a comment has, if it has one. */
static enum hwt_status take_source(struct hwt_symbols *symbols, struct hwt_cursor comment,
				   struct hwt_error *err)
{
	const uint64_t most_files = HWT_BIT(22);
	uint64_t number;

	if (!hwt_text_take(&comment, HWT_PERF_MAP_SOURCE) ||
	    !hwt_text_is_number(hwt_text_word(&comment), 16, &number) || number - 1 >= most_files)
		return HWT_OK;

	struct hwt_cursor text = hwt_text_trim(comment);
	const char **name = hwt_vec_obtain(&symbols->source_files, number - 1);
	if (name && !*name)
		*name = hwt_arena_printf(&symbols->names, "%.*s", HWT_TEXT_ARGUMENTS(text));
	if (!name || !*name)
		return hwt_no_memory(err);
	symbols->list.items[symbols->list.count - 1].source_file = (uint32_t)number;
	return HWT_OK;
}

enum hwt_status hwt_perf_map_parse(struct hwt_symbols *symbols, struct hwt_cursor text,
				   size_t *unread, struct hwt_error *err)
{
	hwt_text_take(&text, HWT_BYTE_ORDER_MARK);
	for (struct hwt_cursor previous = hwt_text_of(""); hwt_cursor_left(&text);) {
		struct hwt_cursor whole = hwt_text_trim(hwt_text_line(&text)), line = whole;
		uint64_t start, size;

		if (hwt_text_is_number(hwt_text_word(&line), 16, &start) &&
		    hwt_text_is_number(hwt_text_word(&line), 16, &size) && hwt_cursor_left(&line)) {
			HWT_TRY(hwt_symbols_append(symbols, start, size, hwt_text_trim(line), err));
			HWT_TRY(take_source(symbols, previous, err));
		} else if (hwt_cursor_left(&whole) && *whole.at != '#') {
			++*unread;
		}
		previous = whole;
	}
	return HWT_OK;
}

static int by_start(const void *a, const void *b)
{
	const struct hwt_symbol *x = a, *y = b;

	return x->start != y->start ? hwt_compare(x->start, y->start)
				    : hwt_compare(x->rank, y->rank);
}

static void mark_if_reused(struct hwt_symbol *first, struct hwt_symbol *second)
{
	bool is_same_extent = first->start == second->start && first->end == second->end;
	enum hwt_reuse reuse = is_same_extent ? HWT_REUSE_SAME_EXTENT : HWT_REUSE_OVERLAP;

	if (second->start >= hwt_min(first->end, second->end))
		return;
	if (strcmp(first->mangled, second->mangled) == 0)
		reuse = first->reuse;
	first->reuse = (uint8_t)hwt_max(first->reuse, reuse);
	second->reuse = (uint8_t)hwt_max(second->reuse, reuse);
}

void hwt_perf_map_mark_reuse(struct hwt_symbols *symbols)
{
	struct hwt_symbol *furthest = NULL;

	hwt_vec_sort(&symbols->list, by_start);
	hwt_vec_each(symbol, &symbols->list) {
		if (furthest) {
			mark_if_reused(furthest, symbol);
			mark_if_reused(symbol - 1, symbol);
		}
		if (!furthest || symbol->end > furthest->end)
			furthest = symbol;
	}
}
