/* The keeper's warnings, which go to the agent's log. */
#include "keeper.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

char *parent_directory(const char *path) {
    static char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return dirname(copy);
}

/* Reopens the log, which may have been deleted. Falls back to /dev/null so that the agent can still start. */
int open_log(const struct keeper *keeper) {
    mkdir(parent_directory(keeper->request.log), 0700);
    int log = open(keeper->request.log, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC, 0600);
    return log >= 0 ? log : open("/dev/null", O_WRONLY | O_CLOEXEC);
}

void log_warning(const struct keeper *keeper, const char *format, ...) {
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    char stamp[32];
    struct tm fields;
    strftime(stamp, sizeof stamp, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &fields));
    int log = open_log(keeper);
    dprintf(log, "%s WARN keeper - %s\n", stamp, message);
    close(log);
}
