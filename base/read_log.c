#include "base/read_log.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct hwt_read_log *running;
static _Thread_local bool is_paused_here;

void hwt_read_log_start(struct hwt_read_log *log)
{
	pthread_mutex_lock(&lock);
	log->next = running;
	running = log;
	pthread_mutex_unlock(&lock);
}

void hwt_read_log_fini(struct hwt_read_log *log)
{
	struct hwt_read_log **link = &running;

	pthread_mutex_lock(&lock);
	while (*link && *link != log)
		link = &(*link)->next;
	if (*link)
		*link = log->next;
	pthread_mutex_unlock(&lock);
	hwt_map_fini(&log->files);
}

bool hwt_read_log_has(const struct hwt_read_log *log, const char *path)
{
	struct stat file;

	if (stat(path, &file) != 0)
		return false;
	pthread_mutex_lock(&lock);

	bool has = log->is_incomplete || hwt_map_get(&log->files, file.st_dev, file.st_ino);
	pthread_mutex_unlock(&lock);
	return has;
}

void hwt_log_read(const struct stat *file)
{
	if (is_paused_here || !S_ISREG(file->st_mode))
		return;
	pthread_mutex_lock(&lock);
	for (struct hwt_read_log *log = running; log; log = log->next) {
		if (!hwt_map_get(&log->files, file->st_dev, file->st_ino))
			log->is_incomplete |=
				!hwt_map_put(&log->files, file->st_dev, file->st_ino, log);
	}
	pthread_mutex_unlock(&lock);
}

void hwt_log_read_of(const char *path)
{
	struct stat file;

	if (stat(path, &file) == 0)
		hwt_log_read(&file);
}

void hwt_read_log_pause(bool is_paused)
{
	is_paused_here = is_paused;
}
