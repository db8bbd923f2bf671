#include "sideband/unwind.h"

#include <elfutils/libdwfl.h>

#define MOST_FRAMES 1024
#define MOST_SESSIONS 64
#define ANY_THREAD 1

/* libdw closes what it is given, so it gets a handle of its own on the same bytes. */
static int give_elf(Dwfl_Module *module, void **image, const char *name, Dwarf_Addr base,
		    char **path, Elf **elf)
{
	const struct hwt_elf *file = &((const struct hwt_image *)*image)->found.elf;

	(void)module, (void)name, (void)base, (void)path;
	hwt_elf_load_sections(file, ".eh_frame");
	hwt_elf_load_sections(file, ".debug_frame");
	if (!elf_nextscn(file->handle, NULL)) /* then libdw goes by the program headers */
		hwt_elf_bytes(file, 0, file->size);
	*elf = elf_memory((char *)file->bytes, file->size);
	return -1;
}

/* libdw's own search may ask a server on the network. */
static int give_no_debug_file(Dwfl_Module *module, void **image, const char *name, Dwarf_Addr base,
			      const char *path, const char *link, GElf_Word crc, char **debug_path)
{
	(void)module, (void)image, (void)name, (void)base, (void)path, (void)link, (void)crc,
		(void)debug_path;
	return -1;
}

/* Tells libdw of the file at `address`. False if there is none to be had. */
static bool report_module(const struct hwt_unwinder *unwinder, Dwfl *session, uint64_t address)
{
	struct hwt_mapping mapping;
	GElf_Phdr here, first;
	size_t index = 0;
	void **image;

	if (!hwt_view_find(unwinder->view, address, &mapping) ||
	    mapping.image->kind != HWT_IMAGE_FILE ||
	    hwt_image_load(mapping.image) != HWT_IMAGE_LOADED)
		return false;

	const struct hwt_elf *elf = &mapping.image->found.elf;
	uint64_t offset = address - mapping.start + mapping.offset;

	if (!hwt_elf_segment_at(elf, offset, &here) ||
	    !hwt_elf_next_segment(elf, PT_LOAD, &index, &first))
		return false;

	uint64_t bias = address - (offset - here.p_offset + here.p_vaddr);
	dwfl_report_begin_add(session);

	Dwfl_Module *module = dwfl_report_module(session, mapping.image->path,
						 bias + (first.p_vaddr & -first.p_align),
						 bias + here.p_vaddr + here.p_memsz);
	if (module && dwfl_module_info(module, &image, NULL, NULL, NULL, NULL, NULL, NULL))
		*image = mapping.image;
	return dwfl_report_end(session, NULL, NULL) == 0 && module;
}

static pid_t next_thread(Dwfl *session, void *unwinder, void **thread)
{
	bool is_first = !*thread;

	(void)session;
	*thread = unwinder;
	return is_first ? ANY_THREAD : 0;
}

static bool read_stack(Dwfl *session, Dwarf_Addr address, Dwarf_Word *word, void *unwinder)
{
	const struct hwt_user_state *state = ((struct hwt_unwinder *)unwinder)->state;
	struct hwt_cursor stack = state->stack;

	(void)session;
	hwt_cursor_skip(&stack, address - state->values[state->set->sp]);
	*word = hwt_cursor_u64(&stack);
	return !stack.overrun;
}

static bool give_registers(Dwfl_Thread *thread, void *unwinder)
{
	const struct hwt_user_state *state = ((struct hwt_unwinder *)unwinder)->state;

	for (unsigned i = 0; i < state->set->count; i++) {
		int number = state->set->registers[i].dwarf;

		if ((state->known & hwt_registers_all(state->set) & HWT_BIT(i)) &&
		    number != HWT_NONE)
			dwfl_thread_state_registers(thread, number, 1, &state->values[i]);
	}
	dwfl_thread_state_register_pc(thread, state->values[state->set->ip]);
	return true;
}

/* Without a frame's file libdw would guess from the frame pointer, so the stack ends there. */
static int take_frame(Dwfl_Frame *frame, void *context)
{
	struct hwt_unwinder *unwinder = context;
	Dwfl *session = dwfl_thread_dwfl(dwfl_frame_thread(frame));
	bool was_interrupted = true;
	Dwarf_Addr address;

	if (!dwfl_frame_pc(frame, &address, NULL))
		return DWARF_CB_ABORT;

	bool is_caller = unwinder->frames.count;
	bool has_file = report_module(unwinder, session, address - is_caller);

	if (is_caller && !dwfl_frame_pc(frame, &address, &was_interrupted))
		was_interrupted = false;
	if (!hwt_vec_push(&unwinder->frames, address - !was_interrupted))
		return DWARF_CB_ABORT;
	return has_file && unwinder->frames.count < MOST_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static void end_sessions(struct hwt_unwinder *unwinder)
{
	hwt_map_each(entry, &unwinder->sessions)
		dwfl_end(entry->value);
	hwt_map_fini(&unwinder->sessions);
}

/* NULL if memory ran out. */
static Dwfl *obtain_session(struct hwt_unwinder *unwinder)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = give_elf,
						  .find_debuginfo = give_no_debug_file };
	Dwfl *session = hwt_map_get(&unwinder->sessions, (uintptr_t)unwinder->view.space,
				    unwinder->view.mapping_count);

	if (session)
		return session;
	if (unwinder->sessions.count == MOST_SESSIONS)
		end_sessions(unwinder);
	session = dwfl_begin(&callbacks);
	if (session && hwt_map_put(&unwinder->sessions, (uintptr_t)unwinder->view.space,
				   unwinder->view.mapping_count, session))
		return session;
	dwfl_end(session);
	return NULL;
}

enum hwt_status hwt_unwind(struct hwt_unwinder *unwinder, struct hwt_view view,
			   const struct hwt_user_state *state, struct hwt_error *err)
{
	static const Dwfl_Thread_Callbacks callbacks = { .next_thread = next_thread,
							 .memory_read = read_stack,
							 .set_initial_registers = give_registers };
	uint64_t ip = state->values[state->set->ip];

	unwinder->view = view;
	unwinder->state = state;
	unwinder->frames.count = 0;

	Dwfl *session = obtain_session(unwinder);
	if (!session)
		return hwt_no_memory(err);

	/* libdw learns the architecture from a file, so one must come first. */
	if (report_module(unwinder, session, ip) &&
	    (dwfl_pid(session) == ANY_THREAD ||
	     dwfl_attach_state(session, NULL, ANY_THREAD, &callbacks, unwinder)))
		dwfl_getthread_frames(session, ANY_THREAD, take_frame, unwinder);
	return unwinder->frames.count ? HWT_OK : hwt_vec_add(&unwinder->frames, ip, err);
}

void hwt_unwinder_fini(struct hwt_unwinder *unwinder)
{
	end_sessions(unwinder);
	hwt_vec_fini(&unwinder->frames);
}
