#include "symbols/symbolizer.h"

#include <stdio.h>

#include "symbols/cold.h"
#include "symbols/stack_pointer.h"
#include "symbols/stripped.h"

/* The functions of an image's stripped code. They are looked for once some code has no symbol. */
struct stripped_table {
	struct hwt_stripped stripped;
	_Atomic(struct hwt_function *) by_symbol[];
};

/*
 * The functions of one image. Each is made when it is first looked up, because few of a large
 * program's ever run, and because all the kernel's modules may share one table of symbols.
 */
struct hwt_function_table {
	const struct hwt_symbols *symbols;
	struct hwt_cold_index cold_index;
	_Atomic(struct stripped_table *) stripped;
	pthread_mutex_t lock; /* for making those two */
	struct hwt_function nameless;
	char label[NAME_MAX + sizeof("[]")];
	_Atomic(struct hwt_function *) by_symbol[];
};

static const struct hwt_function unmapped = { .label = HWT_UNKNOWN };

static enum hwt_role role_by_name(const char *name)
{
	static const struct {
		const char *name; /* without leading underscores */
		enum hwt_role role;
	} known[] = {
		{ "setjmp", HWT_ROLE_SETJMP },
		{ "sigsetjmp", HWT_ROLE_SETJMP },
		{ "sigjmp_save", HWT_ROLE_SETJMP },
		{ "getcontext", HWT_ROLE_SETJMP },
		{ "longjmp", HWT_ROLE_UNWIND },
		{ "longjmp_chk", HWT_ROLE_UNWIND },
		{ "longjmp_cancel", HWT_ROLE_UNWIND },
		{ "Unwind_RaiseException", HWT_ROLE_UNWIND },
		{ "Unwind_ForcedUnwind", HWT_ROLE_UNWIND },
		{ "Unwind_Resume_or_Rethrow", HWT_ROLE_UNWIND },
		{ "Unwind_Resume", HWT_ROLE_UNWIND_RESUME },
		{ "ret_from_fork", HWT_ROLE_RET_FROM_FORK },
	};
	const char *plain = name + strspn(name, "_");

	for (size_t i = 0; i < HWT_COUNT(known); i++) {
		if (strcmp(plain, known[i].name) == 0)
			return known[i].role;
	}
	return HWT_ROLE_NONE;
}

static enum hwt_role role_of(struct hwt_image *image, const struct hwt_symbol *symbol)
{
	const uint64_t longest_switch = HWT_KIB(2);
	enum hwt_role role = role_by_name(symbol->mangled);
	uint64_t offset;

	if (!role && symbol->end - symbol->start <= longest_switch &&
	    hwt_find_stack_load(image, symbol->start, symbol->end, &offset))
		return HWT_ROLE_LOADS_STACK;
	return role;
}

static bool starts_threads(const char *name)
{
	static const char *const names[] = { "start", "clone", "clone3", "thread_start",
					     "ret_from_fork" };

	for (size_t i = 0; i < HWT_COUNT(names); i++) {
		if (strcmp(name + strspn(name, "_"), names[i]) == 0)
			return true;
	}
	return false;
}

/* `number` is 0 for the image's nameless code, and counts its symbols, then its stand-ins. */
static uint64_t make_id(const struct hwt_image *image, size_t number)
{
	return (uint64_t)(image->index + 1) << 32 | number;
}

/* Threads may race to make a table or a function. They make equal ones, and the first is kept. */
static struct hwt_function_table *create_table(struct hwt_image *image)
{
	const struct hwt_symbols *symbols = hwt_image_symbols(image);
	struct hwt_function_table *first = NULL;
	struct hwt_function_table *table =
		calloc(1, sizeof(*table) + symbols->list.count * sizeof(*table->by_symbol));
	const char *name = basename(image->path);

	if (!table)
		return NULL;
	snprintf(table->label, sizeof(table->label), *name == '[' ? "%.*s" : "[%.*s]", NAME_MAX,
		 name);
	table->symbols = symbols;
	table->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	table->nameless = (struct hwt_function){ .id = make_id(image, 0),
						 .image = image,
						 .label = table->label };
	if (atomic_compare_exchange_strong(&image->functions, &first, table))
		return table;
	free(table);
	return first;
}

/* NULL if memory ran out. */
static struct hwt_function_table *table_of(struct hwt_image *image)
{
	struct hwt_function_table *table = image->functions;

	return table ? table : create_table(image);
}

static struct stripped_table *create_stripped_table(struct hwt_image *image)
{
	struct hwt_stripped stripped = { 0 };
	struct stripped_table *table = NULL;
	struct hwt_error ignored;

	if (hwt_stripped_load(&stripped, image, &ignored) == HWT_OK)
		table = calloc(1, sizeof(*table) + stripped.fdes.count * sizeof(*table->by_symbol));
	if (table)
		table->stripped = stripped;
	else
		hwt_stripped_fini(&stripped);
	return table;
}

/* `image` has its table already. NULL if memory ran out. */
static struct stripped_table *stripped_table_of(struct hwt_image *image)
{
	struct hwt_function_table *table = image->functions;

	if (!table->stripped) {
		pthread_mutex_lock(&table->lock);
		if (!table->stripped)
			table->stripped = create_stripped_table(image);
		pthread_mutex_unlock(&table->lock);
	}
	return table->stripped;
}

/* False if memory ran out. */
static bool find_parent(struct hwt_image *image, const struct hwt_symbol *symbol,
			struct hwt_symbol **parent)
{
	struct hwt_function_table *table = image->functions;

	if (symbol->is_stand_in)
		return hwt_stripped_find_parent(&table->stripped->stripped, symbol, parent);
	pthread_mutex_lock(&table->lock);
	bool fits = hwt_cold_find_parent(&table->cold_index, image, symbol, parent);
	pthread_mutex_unlock(&table->lock);
	return fits;
}

/* Where the table keeps a symbol's function. `*number` is for its ID. */
static _Atomic(struct hwt_function *) *slot_of(struct hwt_function_table *table,
					       const struct hwt_symbol *symbol, size_t *number)
{
	struct stripped_table *stripped = symbol->is_stand_in ? table->stripped : NULL;
	size_t index = stripped ? hwt_stand_in_index(symbol)
				: (size_t)(symbol - table->symbols->list.items);

	*number = 1 + (stripped ? table->symbols->list.count : 0) + index;
	return stripped ? &stripped->by_symbol[index] : &table->by_symbol[index];
}

/* A perf map has no times, so nothing says which of an address's functions was there when. */
static void note_reuse(struct hwt_image *image, const struct hwt_symbol *symbol)
{
	struct hwt_images *images = image->store;
	bool is_certain = symbol->reuse == HWT_REUSE_OVERLAP;

	pthread_mutex_lock(&images->lock);
	hwt_note(images->notes, is_certain ? HWT_NOTE_WARNING : HWT_NOTE_NOTICE,
		 "%s %s and has no times, so some code may have another function's name; a jitdump "
		 "would tell",
		 image->path, is_certain ? "reuses addresses" : "names some functions twice");
	pthread_mutex_unlock(&images->lock);
}

/* `image` has its table already. NULL if memory ran out. */
static const struct hwt_function *function_of(struct hwt_image *image, struct hwt_symbol *symbol)
{
	struct hwt_function_table *table = image->functions;
	size_t number;
	_Atomic(struct hwt_function *) *slot = slot_of(table, symbol, &number);
	struct hwt_function *first = *slot;

	if (first)
		return first;
	if (symbol->reuse)
		note_reuse(image, symbol);

	struct hwt_symbol *parent_symbol = NULL;
	if (!find_parent(image, symbol, &parent_symbol))
		return NULL;

	const struct hwt_function *parent =
		parent_symbol ? function_of(image, parent_symbol) : NULL;
	struct hwt_function *function = parent || !parent_symbol ? malloc(sizeof(*function)) : NULL;
	if (!function)
		return NULL;
	*function = (struct hwt_function){ .id = make_id(image, number),
					   .image = image->whole,
					   .symbol = symbol,
					   .source_file =
						   hwt_symbols_source_file(table->symbols, symbol),
					   .parent = parent,
					   .role = role_of(image, symbol),
					   .starts_threads = starts_threads(symbol->mangled) };
	if (atomic_compare_exchange_strong(slot, &first, function))
		return function;
	free(function);
	return first;
}

static struct hwt_symbolized out_of_memory(struct hwt_image *image, uint64_t offset)
{
	struct hwt_images *images = image->store;

	pthread_mutex_lock(&images->lock);
	hwt_note(images->notes, HWT_NOTE_WARNING, "some code of %s has no name: out of memory",
		 image->path);
	pthread_mutex_unlock(&images->lock);
	return (struct hwt_symbolized){ &unmapped, offset + 1, false };
}

/* For an offset that has no symbol, nor any up to `until`. No function if memory ran out. */
static struct hwt_symbolized symbolize_stripped(struct hwt_image *image, uint64_t offset,
						uint64_t until)
{
	struct hwt_function_table *table = table_of(image);
	const struct stripped_table *stripped = table ? stripped_table_of(image) : NULL;
	struct hwt_symbol *symbol;
	uint64_t end;

	if (!stripped || !hwt_stripped_find(&stripped->stripped, offset, &end, &symbol))
		return (struct hwt_symbolized){ 0 };
	return (struct hwt_symbolized){ symbol ? function_of(image, symbol) : &table->nameless,
					hwt_min(end, until), symbol && symbol->start == offset };
}

struct hwt_symbolized hwt_symbolize(struct hwt_image *image, uint64_t offset)
{
	struct hwt_symbolized found = { &unmapped, UINT64_MAX, false };

	if (!image)
		return found;
	if (image != image->whole && !image->symbols.list.count)
		image = image->whole;

	struct hwt_function_table *table = table_of(image);
	if (!table)
		return out_of_memory(image, offset);

	struct hwt_symbol *symbol = hwt_symbols_find(table->symbols, offset, &found.until);
	if (symbol) {
		found.function = function_of(image, symbol);
		found.is_entry = symbol->start == offset;
	} else {
		found = symbolize_stripped(image->whole, offset, found.until);
	}
	return found.function ? found : out_of_memory(image, offset);
}

const struct hwt_function *hwt_function_by_symbol(struct hwt_image *image, const char *mangled)
{
	hwt_vec_each(symbol, &hwt_image_symbols(image)->list) {
		if (strcmp(symbol->mangled, mangled) == 0) {
			const struct hwt_function *function =
				hwt_symbolize(image, symbol->start).function;

			return function->symbol ? function : NULL;
		}
	}
	return NULL;
}

static void destroy_stripped_table(struct stripped_table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < table->stripped.fdes.count; i++)
		free(table->by_symbol[i]);
	hwt_stripped_fini(&table->stripped);
	free(table);
}

void hwt_symbolizer_fini(struct hwt_images *images)
{
	hwt_vec_each(image, &images->all) {
		struct hwt_function_table *table = atomic_exchange(&(*image)->functions, NULL);

		if (!table)
			continue;
		for (size_t i = 0; i < table->symbols->list.count; i++)
			free(table->by_symbol[i]);
		hwt_cold_index_fini(&table->cold_index);
		destroy_stripped_table(table->stripped);
		free(table);
	}
}
