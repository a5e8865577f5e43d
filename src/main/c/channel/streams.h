/*
 * Many streams over a guest's one channel. Each joins a socket on the host to one in the guest, and has a
 * window of its own, so that a slow reader holds up no other. Nothing here waits, and nothing that the other
 * end sends can make it use more memory. See docs/internals/formats.md.
 */
#ifndef REEVE_STREAMS_H
#define REEVE_STREAMS_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

#define MAX_STREAMS 128
#define MAX_OTHER_WATCHES 4

/* A stream's first byte says what it carries: this for a tunnel, and anything else for a session's request.
 */
#define STREAM_TUNNEL 'T'
#define TUNNEL_REQUEST_BYTES 64

enum channel_state {
    CHANNEL_OPEN,
    CHANNEL_ENDED,
    CHANNEL_ABUSED,
};

/* `opener` gives the socket for a stream that the other end begins, or -1. NULL where it may begin none. */
void streams_begin(int channel, int (*opener)(void));

bool streams_have_room(void);

/* Begins a stream, for which there must be room, and takes over its socket. The first has the number 0. */
void streams_open(int socket);

/* The stream's socket; -1 once that is closed. */
int streams_socket(size_t number);

/* Waits for any news, of the `others` too, and moves all that can be moved. */
enum channel_state streams_turn(struct pollfd *others, size_t count);

#endif
