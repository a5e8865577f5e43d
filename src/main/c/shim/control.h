/* The socket on which the agent hears of a run and gives orders. The newest connection replaces the last. */
#ifndef REEVE_CONTROL_H
#define REEVE_CONTROL_H

#include <stdbool.h>
#include <stddef.h>

enum order_kind {
    ORDER_STOP = 'T',
    ORDER_SIGNAL = 'S',
    ORDER_COLLECTED = 'C',
};

struct order {
    unsigned char kind;
    unsigned char argument;
};

struct control {
    int listener;
    int agent; /* -1 while none is connected */
};

/* Listens in `folder`, or dies. */
void control_listen(struct control *control, int folder);

bool control_accept(struct control *control);

/* Never waits: an agent that does not read is cut off, and hears the latest news when it reconnects. */
void control_send(struct control *control, const char *message, size_t length);

bool control_receive(struct control *control, struct order *order);

void control_close(struct control *control);

#endif
