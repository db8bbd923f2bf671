/*
 * Cortex-M firmware for mps2-an385 that does the work of workload.c, with its own small versions of
 * the C library's functions, under a timer's interrupts.
 */
#include <stdbool.h>
#include <stddef.h>

#include "tests/machines/guest.h"

#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define ROUNDS 50
#define WORDS 2000

static char texts[WORDS][24];
static const char *words[WORDS];
static volatile uint32_t ticks, sum;
static uint32_t state;

static uint32_t next_random(void)
{
	state = state * 1664525 + 1013904223;
	return state >> 8;
}

static KEEP char *put_number(char *out, uint32_t number, uint32_t base)
{
	if (number >= base)
		out = put_number(out, number / base, base);
	*out = "0123456789abcdef"[number % base];
	return out + 1;
}

static KEEP char *put_text(char *out, const char *text)
{
	while ((*out = *text++))
		out++;
	return out;
}

static KEEP int compare(const char *a, const char *b)
{
	for (; *a && *a == *b; a++)
		b++;
	return *a - *b;
}

static KEEP void sort(const char **items, size_t count, int (*order)(const char *, const char *))
{
	size_t less = 0;

	if (count < 2)
		return;
	for (size_t i = 0; i < count; i++) {
		const char *item = items[i];

		if (i + 1 == count || order(item, items[count - 1]) < 0) {
			items[i] = items[less];
			items[less++] = item;
		}
	}
	sort(items, less - 1, order);
	sort(items + less, count - less, order);
}

static KEEP bool matches(const char *pattern, const char *text)
{
	switch (*pattern) {
	case '\0':
		return !*text;
	case '*':
		return matches(pattern + 1, text) || (*text && matches(pattern, text + 1));
	case '?':
		return *text && matches(pattern + 1, text + 1);
	case '#':
		return *text >= '0' && *text <= '9' && matches(pattern + 1, text + 1);
	default:
		return *pattern == *text && matches(pattern + 1, text + 1);
	}
}

static KEEP uint32_t parse(const char *text)
{
	uint32_t number = 0;

	for (; *text >= '0' && *text <= '9'; text++)
		number = 10 * number + (uint32_t)(*text - '0');
	return number;
}

static KEEP void round_of_work(void)
{
	for (size_t i = 0; i < WORDS; i++) {
		uint32_t number = next_random();
		char *end = put_text(put_number(texts[i], number % 100000, 10), "-");

		put_text(put_number(end, next_random(), 16), number & 64 ? ".c" : ".txt");
		words[i] = texts[i];
	}
	sort(words, WORDS, compare);
	for (size_t i = 0; i < WORDS; i++)
		sum += parse(words[i]) + matches("#?#*.c", words[i]);
}

static KEEP void on_tick(void)
{
	ticks++;
}

KEEP void reset(void)
{
	SYSTICK_RELOAD = 25000;
	SYSTICK_CONTROL = 7;
	for (unsigned round = 0; round < ROUNDS; round++)
		round_of_work();
	__asm__ volatile("movs r0, #0x18; ldr r1, =0x20026; bkpt #0xab" ::: "r0", "r1"); /* exit */
}

__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {
	(void (*)(void))0x20080000, reset, [15] = on_tick
};
