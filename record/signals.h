/*
 * Handles the signals that stop a recording or ask for a snapshot. Handlers are process-wide, so
 * only one recording can run at a time.
 */
#pragma once

#include "base/error.h"

/*
 * Call this after starting any child, which is to inherit the old settings. `*wakeup` becomes
 * readable at each signal, and when a child ends.
 */
enum hwt_status hwt_signals_catch(int *wakeup, struct hwt_error *err);

/* Signals that ask the recorder to stop go on to this process; 0 for none. */
void hwt_signals_forward_to(int pid);

/*
 * Whether a signal has asked to stop. If the first was forwarded to the command, only a
 * later one counts.
 */
bool hwt_signals_ask_to_stop(void);

/* Whether SIGUSR2 has come since the last call. */
bool hwt_signals_take_snapshot_request(void);
