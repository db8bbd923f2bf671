#include "record/emulate/log/tids.h"

#include <dirent.h>
#include <stdio.h>

#define PID_LIMIT (1 << 22)

void hwt_log_tids_scan(struct hwt_log_tids *tids)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", tids->pid);

	DIR *folder = opendir(path);
	if (!folder)
		return;
	for (struct dirent *entry; (entry = readdir(folder));) {
		int tid = (int)strtol(entry->d_name, NULL, 10);

		if (tid && !hwt_map_get(&tids->seen, (uint64_t)tid, 0) &&
		    hwt_map_put(&tids->seen, (uint64_t)tid, 0, tids))
			(void)hwt_vec_push(&tids->born, tid);
	}
	closedir(folder);
}

void hwt_log_tids_skip(struct hwt_log_tids *tids)
{
	hwt_log_tids_scan(tids);
	tids->claimed = tids->born.count;
}

int hwt_log_tids_resolve(struct hwt_log_tids *tids, size_t ticket)
{
	hwt_log_tids_scan(tids);
	return ticket && ticket <= tids->born.count ? tids->born.items[ticket - 1]
						    : PID_LIMIT + tids->made_up++;
}
