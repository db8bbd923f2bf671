/*
 * Two coroutines yield inside one helper, and heavy() has it do nine times the work of light().
 * The first argument is how they switch: swapcontext, ret, jump, ontop or longjmp. The second is
 * to what:
 *
 *	scheduler  to main's, which picks the next at random
 *	direct     to each other, so that each switch looks like an ordinary return
 *	threads    to one of two threads, which take turns as the scheduler
 *	nested     to main's, and heavy() does so again in the middle of its work
 *	endless    to main's, from a helper that yields many times before it returns
 *	wandering  to main's, from random depths of a shared recursion. Each calls its own probe
 */
#include <pthread.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define FUNCTION __attribute__((noipa)) static
#define CALL(call) (call, ({ __asm__ volatile(""); }))
#define ROUNDS 50

/* Each saves the callee-saved registers on the old stack, and that stack's pointer in `*from`. */
void switch_by_ret(void **from, void *to);
void switch_by_jump(void **from, void *to);
void switch_and_call(void **from, void *to, void (*function)(void));

#ifdef __x86_64__
#define SAVED_WORDS 8 /* with the address to go on at, and one for alignment */
#define RETURN_SLOT 6
#define SWITCH                                                               \
	"push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n" \
	"mov %rsp, (%rdi); mov %rsi, %rsp\n"                                 \
	"pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
#define JUMP "pop %r8; jmp *%r8"
#define TAIL_CALL "jmp *%rdx"
#else
#define SAVED_WORDS 12
#define RETURN_SLOT 11
#define PAIRS(op)                                                                               \
	op " x19, x20, [sp]; " op " x21, x22, [sp, 16]; " op " x23, x24, [sp, 32]; " op " x25," \
	   "x26, [sp, 48]; " op " x27, x28, [sp, 64]; " op " x29, x30, [sp, 80]\n"
#define SWITCH                                                                          \
	"sub sp, sp, 96\n" PAIRS("stp") "mov x9, sp; str x9, [x0]; mov sp, x1\n" PAIRS( \
		"ldp") "add sp, sp, 96\n"
#define JUMP "br x30"
#define TAIL_CALL "br x2"
#endif
#define DEFINE(name, code)                                                                  \
	__asm__(".text; .type " name ", %function\n" name ":\n" code "\n.size " name ", . " \
		"- " name)

DEFINE("switch_by_ret", SWITCH "ret");
DEFINE("switch_by_jump", SWITCH JUMP);
DEFINE("switch_and_call", SWITCH TAIL_CALL);

static struct context {
	ucontext_t saved;
	jmp_buf landing;
	void *stack_pointer;
	bool has_landing, is_done;
} scheduler, tasks[2], *running;

static const char *how, *whom;
static bool is_direct, is_nested, is_endless, is_wandering;

FUNCTION void on_top(void)
{
	CALL((void)0);
}

FUNCTION void transfer(struct context *from, struct context *to)
{
	running = to;
	from->has_landing = *how == 'l';
	if (from->has_landing && _setjmp(from->landing))
		return;
	if (to->has_landing)
		_longjmp(to->landing, 1);
	else if (*how == 's' || *how == 'l')
		CALL(swapcontext(&from->saved, &to->saved));
	else if (*how == 'o')
		CALL(switch_and_call(&from->stack_pointer, to->stack_pointer, on_top));
	else
		CALL((*how == 'r' ? switch_by_ret : switch_by_jump)(&from->stack_pointer,
								    to->stack_pointer));
}

FUNCTION void yield(void)
{
	struct context *other = &tasks[running == tasks];

	CALL(transfer(running, is_direct && !other->is_done ? other : &scheduler));
}

FUNCTION void work(int units)
{
	for (volatile int i = 0; i < units * 500; i++)
		continue;
}

FUNCTION void helper(int units)
{
	for (int i = 0; i < (is_endless ? 5 : 1); i++) {
		CALL(yield());
		CALL(work(units));
	}
	if (is_nested && units > 1)
		CALL(yield());
}

FUNCTION void probe_heavy(void)
{
	CALL((void)0);
}

FUNCTION void probe_light(void)
{
	CALL((void)0);
}

FUNCTION void wander(void (*probe)(void), int depth)
{
	for (int step; (step = rand() % 5);) { // NOLINT(cert-msc30-c,cert-msc50-cpp)
		if (step == 1 && depth)
			CALL(wander(probe, depth - 1));
		else
			CALL(step == 2 ? yield() : probe());
	}
}

FUNCTION void heavy(void)
{
	for (int i = 0; i < ROUNDS; i++)
		CALL(is_wandering ? wander(probe_heavy, 4) : helper(9));
}

FUNCTION void light(void)
{
	for (int i = 0; i < ROUNDS; i++)
		CALL(is_wandering ? wander(probe_light, 4) : helper(1));
}

FUNCTION void task(void)
{
	CALL(running == tasks ? heavy() : light());
	running->is_done = true;
	CALL(yield());
	abort();
}

static void prepare(struct context *context)
{
	enum {
		WORDS = 8192
	};
	void **stack = calloc(WORDS, sizeof(*stack));

	getcontext(&context->saved);
	context->saved.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = WORDS * sizeof(*stack) };
	makecontext(&context->saved, task, 0);
	context->stack_pointer = &stack[WORDS - 64 - SAVED_WORDS];
	((void (**)(void))context->stack_pointer)[RETURN_SLOT] = task;
}

/* Runs one coroutine until it yields. False if both are done. */
FUNCTION bool run_one(void)
{
	int next = rand() & 1; // NOLINT(cert-msc30-c,cert-msc50-cpp)

	next ^= tasks[next].is_done;
	if (tasks[next].is_done)
		return false;
	CALL(transfer(&scheduler, &tasks[next]));
	return true;
}

FUNCTION void *take_turns(void *is_second)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
	static bool is_seconds_turn;

	pthread_mutex_lock(&lock);
	for (bool has_more = true; has_more;) {
		while (is_seconds_turn != !!is_second)
			pthread_cond_wait(&changed, &lock);
		has_more = run_one();
		is_seconds_turn = !is_second;
		pthread_cond_signal(&changed);
	}
	pthread_mutex_unlock(&lock);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t second;

	if (argc != 3)
		return 2;
	how = argv[1];
	whom = argv[2];
	is_direct = strcmp(whom, "direct") == 0;
	is_nested = strcmp(whom, "nested") == 0;
	is_endless = strcmp(whom, "endless") == 0;
	is_wandering = strcmp(whom, "wandering") == 0;
	prepare(&tasks[0]);
	prepare(&tasks[1]);
	if (strcmp(whom, "threads") == 0) {
		pthread_create(&second, NULL, take_turns, tasks);
		take_turns(NULL);
		pthread_join(second, NULL);
	}
	while (run_one())
		continue;
	return 0;
}
