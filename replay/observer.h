/* How the server reaches the user where GDB's protocol gives it no way. */
#pragma once

struct hwt_replay_observer {
	/* Shows one line, such as the reason for a refusal. */
	void (*say)(const char *text);

	/* Called once, if GDB turns out to read many bytes of files. May be NULL. */
	void (*large_transfer)(void);
};
