#include "elf/demangle.h"

#include <libiberty/demangle.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/text.h"

void hwt_skip_brackets(struct hwt_cursor *text)
{
	size_t depth = 0;

	do {
		if (hwt_text_take(text, "->") || hwt_text_take(text, "<-"))
			continue;

		uint8_t c = hwt_cursor_u8(text);
		depth += c == '<' || c == '[';
		depth -= c == '>' || c == ']';
	} while (depth && hwt_cursor_left(text));
}

/* ---- Go ---- */

/* Go's linker marks the functions that take their arguments on the stack, as assembly does. */
#define GO_OLD_ABI ".abi0"
#define GO_SHAPE "[go.shape."
#define GO_DOT "%2e" /* in the last part of a package's path */

static bool needs_go_spelling(const char *symbol)
{
	return strstr(symbol, GO_SHAPE) || strstr(symbol, GO_DOT) || strstr(symbol, GO_OLD_ABI);
}

/* One instance of a generic function serves all types of one shape, so Go shows them as "[...]". */
static char *spell_go(const char *symbol, bool is_signature)
{
	struct hwt_buffer name HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_cursor text = hwt_text_of(symbol);

	while (hwt_cursor_left(&text) && (is_signature || !hwt_text_is(text, GO_OLD_ABI))) {
		if (hwt_text_take(&text, GO_DOT)) {
			hwt_buffer_u8(&name, '.');
		} else if (!is_signature && hwt_starts_with((const char *)text.at, GO_SHAPE)) {
			hwt_skip_brackets(&text);
			hwt_buffer_text(&name, "[...]");
		} else {
			hwt_buffer_u8(&name, hwt_cursor_u8(&text));
		}
	}

	const char *spelled = hwt_buffer_string(&name);
	return name.failed ? NULL : strdup(spelled);
}

/* ---- Rust ---- */

static bool is_rust_v0(const char *symbol)
{
	return hwt_starts_with(symbol, "_R");
}

/* The older scheme borrows C++'s nested names, and ends each with a hash: _ZN...17h<16 digits>E. */
static bool is_rust_legacy(const char *symbol)
{
	for (const char *at = symbol; hwt_starts_with(symbol, "_ZN") && (at = strstr(at, "17h"));) {
		at += strlen("17h");
		if (strspn(at, "0123456789abcdef") == 16 && at[16] == 'E')
			return true;
	}
	return false;
}

/* "<net::Socket>::read" is written "net::Socket::read". "<T as Trait>" and "<[T]>" stay. */
static void unwrap_type(char *name)
{
	struct hwt_cursor text = hwt_text_of(name);

	if (!hwt_text_take(&text, "<"))
		return;
	hwt_cursor_skip(&text, strcspn(name + 1, "<>[(&* "));
	if (text.at > (uint8_t *)name + 1 && *text.at == '<')
		hwt_skip_brackets(&text);
	if (*text.at != '>')
		return;

	size_t length = (size_t)((const char *)text.at - name) - 1;
	memmove(name, name + 1, length);
	memmove(name + length, name + length + 2, strlen(name + length + 2) + 1);
}

/* ---- All languages ---- */

/* Demangles what precedes a suffix such as "@plt", and keeps the suffix. */
static char *demangle(const char *symbol, int options)
{
	const char *suffix = strchrnul(symbol, '@');
	char *stem = strndup(symbol, (size_t)(suffix - symbol));
	char *plain = stem ? cplus_demangle(stem, DMGL_AUTO | options) : NULL;
	char *name = NULL;

	if (plain && asprintf(&name, "%s%s", plain, suffix) < 0)
		name = NULL;
	free(plain);
	free(stem);
	return name;
}

static bool is_mangled(const char *symbol)
{
	return hwt_starts_with(symbol, "_Z") || is_rust_v0(symbol);
}

char *hwt_demangle_name(const char *symbol)
{
	if (!is_mangled(symbol))
		return needs_go_spelling(symbol) ? spell_go(symbol, false) : NULL;

	char *name = demangle(symbol, DMGL_NO_OPTS);
	if (name && is_rust_v0(symbol))
		unwrap_type(name);
	return name;
}

/* Only its hash tells one instance of a generic function from another in Rust's older scheme. */
char *hwt_demangle_signature(const char *symbol)
{
	if (!is_mangled(symbol))
		return needs_go_spelling(symbol) ? spell_go(symbol, true) : NULL;
	return demangle(symbol, is_rust_legacy(symbol) ? DMGL_VERBOSE : DMGL_PARAMS | DMGL_ANSI);
}

const char *hwt_demangle_variant(const char *symbol)
{
	enum gnu_v3_dtor_kinds destructor = is_gnu_v3_mangled_dtor(symbol);
	enum gnu_v3_ctor_kinds constructor = is_gnu_v3_mangled_ctor(symbol);

	if (destructor == gnu_v3_deleting_dtor)
		return "deleting";
	if (destructor == gnu_v3_complete_object_dtor || constructor == gnu_v3_complete_object_ctor)
		return "complete";
	if (destructor == gnu_v3_base_object_dtor || constructor == gnu_v3_base_object_ctor)
		return "base";
	return NULL;
}

bool hwt_symbol_infers_generics(const char *symbol)
{
	return is_rust_v0(symbol) || is_rust_legacy(symbol) || strstr(symbol, GO_SHAPE) ||
	       strstr(symbol, "[...]");
}
