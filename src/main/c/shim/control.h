/* The socket on which the agent gets a run's state and sends commands. A new connection replaces the old. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum command_kind {
    COMMAND_STOP = 'T',
    COMMAND_SIGNAL = 'S',
    COMMAND_COLLECTED = 'C',
};

struct command {
    unsigned char kind;
    unsigned char argument;
};

struct control {
    int listener;
    int agent; /* -1 while none is connected */
};

/* Listens in `directory`, or dies. */
void control_listen(struct control *control, int directory);

bool control_accept(struct control *control);

/* Never blocks. An agent that does not read is disconnected, and gets the latest state when it reconnects. */
void control_send(struct control *control, const char *message, size_t length);

bool control_receive(struct control *control, struct command *command);

void control_close(struct control *control);
