#include "request.h"

#include "../common/io.h"
#include "../common/launcher.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void append(char **list, char *arg) {
    size_t count = 0;
    while (list[count] != NULL) {
        count++;
    }
    if (count == MAX_REQUEST_ARGS) {
        die("the keeper's request has too many arguments");
    }
    list[count] = arg;
}

static void set_field(struct keeper_request *request, const char *key, char *value) {
    if (strcmp(key, "own_lock") == 0) {
        request->keeper_lock = value;
    } else if (strcmp(key, "socket") == 0) {
        request->socket = value;
    } else if (strcmp(key, "agent_lock") == 0) {
        request->agent_lock = value;
    } else if (strcmp(key, "turn_lock") == 0) {
        request->start_stop_lock = value;
    } else if (strcmp(key, "log") == 0) {
        request->log = value;
    } else if (strcmp(key, "first") == 0) {
        append(request->first_command, value);
    } else if (strcmp(key, "later") == 0) {
        append(request->restart_command, value);
    } else if (strcmp(key, "variable") == 0) {
        append(request->environment, value);
    } else if (strcmp(key, "adopt") == 0) {
        request->adopt = atoi(value);
    } else if (strcmp(key, "retry") == 0) {
        request->retry = strcmp(value, "true") == 0;
    } else if (strcmp(key, "start_timeout_ms") == 0) {
        request->start_timeout_ms = atoi(value);
    } else if (strcmp(key, "stop_grace_ms") == 0) {
        request->stop_grace_ms = atoi(value);
    } else if (strcmp(key, "ping_ms") == 0) {
        request->ping_ms = atoi(value);
    } else {
        die("the keeper's request has the unknown field %s", key);
    }
}

void keeper_request_read(int fd, struct keeper_request *request) {
    char **fields = read_strings(fd);
    errno = 0;
    for (char **field = fields; *field != NULL; field++) {
        char *value = *field;
        const char *key = strsep(&value, "=");
        set_field(request, key, value == NULL ? "" : value);
    }
    if (!request->keeper_lock || !request->socket || !request->agent_lock || !request->start_stop_lock ||
        !request->log || !request->restart_command[0] || request->ping_ms <= 0 ||
        (request->adopt == 0 && !request->first_command[0])) {
        die("the keeper's request lacks a field");
    }
}
