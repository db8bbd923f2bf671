#include "symbols/naming.h"

#include <stdio.h>

#include "base/text.h"
#include "elf/demangle.h"
#include "symbols/cold.h"

#define MOST_CHOICES 5

/* ---- From a text to functions ---- */

static void skip_blanks(struct hwt_cursor *text)
{
	while (hwt_cursor_left(text) && *text->at == ' ')
		text->at++;
}

/* Users put blanks into a signature where they like, and the demangler has its own habits. */
static bool is_but_for_blanks(struct hwt_cursor text, struct hwt_cursor signature)
{
	for (;;) {
		skip_blanks(&text);
		skip_blanks(&signature);
		if (!hwt_cursor_left(&text) || !hwt_cursor_left(&signature))
			return !hwt_cursor_left(&text) && !hwt_cursor_left(&signature);
		if (hwt_cursor_u8(&text) != hwt_cursor_u8(&signature))
			return false;
	}
}

/* "Vec::push" means "Vec<u8>::push", "parse" means "parse::<u8>", and "Map" means "Map[...]". */
static bool is_but_for_generics(struct hwt_cursor text, const char *name)
{
	for (struct hwt_cursor rest = hwt_text_of(name); hwt_cursor_left(&rest);) {
		const char *at = (const char *)rest.at;

		if (hwt_starts_with(at, "::<"))
			hwt_cursor_skip(&rest, strlen("::"));
		else if (at > name && (*at == '<' || *at == '['))
			hwt_skip_brackets(&rest);
		else if (hwt_cursor_u8(&text) != hwt_cursor_u8(&rest))
			return false;
	}
	return !hwt_cursor_left(&text);
}

static bool has_symbol(struct hwt_image *image, struct hwt_cursor mangled)
{
	hwt_vec_each(symbol, &hwt_image_symbols(image)->list) {
		if (hwt_text_is(mangled, symbol->mangled))
			return true;
	}
	return false;
}

/* An optimizer may leave only "f(int) [clone .isra.0]", and then that is what "f(int)" means. */
static bool is_original_of_clone(const struct hwt_function *function, struct hwt_cursor text)
{
	const char *mangled = function->symbol->mangled;
	const char *signature = hwt_function_signature(function);
	const char *suffix = strstr(signature, " [clone ");

	return suffix && !hwt_cold_suffix(mangled) &&
	       is_but_for_blanks(text, hwt_cursor_over(signature, (size_t)(suffix - signature))) &&
	       !has_symbol(function->image, hwt_cursor_over(mangled, strcspn(mangled, ".")));
}

/* Demangling drops the suffix of a cold part from its name, but a user may well write it. */
static bool is_name_of_cold_part(const struct hwt_function *function, struct hwt_cursor text)
{
	const char *suffix = hwt_cold_suffix(function->symbol->mangled);

	return suffix && hwt_text_take(&text, hwt_function_name(function)) &&
	       hwt_text_is(text, suffix);
}

static bool is_spelled(const struct hwt_function *function, struct hwt_cursor text)
{
	const char *mangled = function->symbol->mangled, *name = hwt_function_name(function);

	return hwt_text_is(text, mangled) || hwt_text_is(text, name) ||
	       is_but_for_blanks(text, hwt_text_of(hwt_function_signature(function))) ||
	       is_name_of_cold_part(function, text) || is_original_of_clone(function, text) ||
	       (hwt_symbol_infers_generics(mangled) && is_but_for_generics(text, name));
}

/* Those that mean the most to a reader come first. Any may be NULL. */
struct qualifiers {
	const char *words[4];
	char offset[sizeof("0x") + 16];
};

static void find_qualifiers(const struct hwt_function *function, struct qualifiers *found)
{
	snprintf(found->offset, sizeof(found->offset), "0x%" PRIx64, function->symbol->start);
	found->words[0] = hwt_demangle_variant(function->symbol->mangled);
	found->words[1] = function->source_file ? basename(function->source_file) : NULL;
	found->words[2] = basename(hwt_function_file(function));
	found->words[3] = function->symbol->end ? found->offset : NULL; /* or it is only inlined */
}

static bool has_qualifier(const struct hwt_function *function, const char *word)
{
	struct qualifiers qualifiers;

	find_qualifiers(function, &qualifiers);
	for (size_t i = 0; i < HWT_COUNT(qualifiers.words); i++) {
		if (qualifiers.words[i] && strcmp(qualifiers.words[i], word) == 0)
			return true;
	}
	return false;
}

bool hwt_function_is_named(const struct hwt_function *function, const char *text)
{
	const char *at = strrchr(text, '@');

	if (!function->symbol)
		return false;
	return is_spelled(function, hwt_text_of(text)) ||
	       (at && is_spelled(function, hwt_cursor_over(text, (size_t)(at - text))) &&
		has_qualifier(function, at + 1));
}

/* ---- From a function to a text ---- */

static bool is_clone_of(const struct hwt_function *clone, const struct hwt_function *function)
{
	struct hwt_cursor rest = hwt_text_of(clone->symbol ? clone->symbol->mangled : "");

	return function->symbol && clone->image == function->image &&
	       hwt_text_take(&rest, function->symbol->mangled) && hwt_text_take(&rest, ".");
}

/* A function's clones share only its name. To leave them out spares a search of all symbols. */
static bool means_another(const char *text, const struct hwt_function *function,
			  const struct hwt_function *const *others, size_t count)
{
	bool is_name = strcmp(text, hwt_function_name(function)) == 0;

	for (size_t i = 0; i < count; i++) {
		if (others[i] != function && (is_name || !is_clone_of(others[i], function)) &&
		    hwt_function_is_named(others[i], text))
			return true;
	}
	return false;
}

void hwt_put_selector(struct hwt_buffer *out, const struct hwt_function *function,
		      const struct hwt_function *const *others, size_t count)
{
	const char *signature = hwt_function_signature(function);
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct qualifiers qualifiers = { .offset = "" };

	if (function->symbol)
		find_qualifiers(function, &qualifiers);
	hwt_buffer_text(&text, hwt_function_name(function));
	if (means_another(hwt_buffer_string(&text), function, others, count)) {
		text.size = 0;
		hwt_buffer_text(&text, signature);
	}
	for (size_t i = 0; i < HWT_COUNT(qualifiers.words); i++) {
		if (!qualifiers.words[i])
			continue;
		if (!means_another(hwt_buffer_string(&text), function, others, count))
			break;
		text.size = 0;
		hwt_buffer_printf(&text, "%s@%s", signature, qualifiers.words[i]);
	}
	hwt_buffer_put(out, text.bytes, text.size);
	out->failed |= text.failed;
}

void hwt_put_choices(struct hwt_buffer *out, const struct hwt_function *const *functions,
		     size_t count)
{
	for (size_t i = 0; i < hwt_min(count, MOST_CHOICES); i++) {
		hwt_buffer_text(out, !i ? "'" : i + 1 < count ? ", '" : " or '");
		hwt_put_selector(out, functions[i], functions, count);
		hwt_buffer_u8(out, '\'');
	}
	if (count > MOST_CHOICES)
		hwt_buffer_printf(out, " or one of %zu more", count - MOST_CHOICES);
}

/* ---- Labels ---- */

/* A JIT compiler that repeats a name has compiled or moved the same function again. */
static bool may_have_namesakes(const struct hwt_function *function)
{
	return function->symbol && function->image->kind != HWT_IMAGE_ANONYMOUS;
}

static int by_image_and_name(const void *a, const void *b)
{
	const struct hwt_function *x = *(const struct hwt_function *const *)a,
				  *y = *(const struct hwt_function *const *)b;

	if (!may_have_namesakes(x) || !may_have_namesakes(y))
		return may_have_namesakes(x) - may_have_namesakes(y);
	return x->image != y->image ? hwt_compare(x->image->index, y->image->index)
				    : strcmp(hwt_function_name(x), hwt_function_name(y));
}

static enum hwt_status label(const struct hwt_function *const *namesakes, size_t count,
			     struct hwt_error *err)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct hwt_symbol *symbol = namesakes[i]->symbol;

		text.size = 0;
		hwt_put_selector(&text, namesakes[i], namesakes, count);
		symbol->label = hwt_arena_string(&namesakes[i]->image->store->arena,
						 hwt_buffer_string(&text));
		if (!symbol->label || text.failed)
			return hwt_no_memory(err);
	}
	return HWT_OK;
}

enum hwt_status hwt_tell_apart(const struct hwt_function **functions, size_t count,
			       struct hwt_error *err)
{
	if (count)
		qsort(functions, count, sizeof(*functions), by_image_and_name);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && by_image_and_name(&functions[first], &functions[end]) == 0)
			end++;
		if (end - first > 1 && may_have_namesakes(functions[first]))
			HWT_TRY(label(functions + first, end - first, err));
	}
	return HWT_OK;
}
