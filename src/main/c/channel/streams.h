/*
 * Multiplexes streams over a guest's single channel. Each stream connects a socket on the host to one in the
 * guest. Each has its own flow-control window, so a slow reader blocks no other stream. Reads and writes
 * never block, and the peer cannot make memory use grow. See docs/internals/formats.md.
 */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

#define MAX_STREAMS 128
#define MAX_OTHER_FDS 4

/* The first byte of a tunnel's stream. Any other first byte starts a session request. */
#define STREAM_TUNNEL 'T'
#define TUNNEL_REQUEST_BYTES 64

enum channel_state {
    CHANNEL_OPEN,
    CHANNEL_CLOSED,
    CHANNEL_PROTOCOL_ERROR,
};

/* `opener` returns the socket for a stream that the peer opens, or -1. NULL lets the peer open none. */
void streams_init(int channel, int (*opener)(void));

bool streams_have_room(void);

/* Opens a stream that owns the socket. Check streams_have_room() first. Stream numbers start at 0. */
void streams_open(int socket);

/* Returns the stream's socket, or -1 if it is closed. */
int streams_socket(size_t number);

/* Waits for an event on the streams or on `others`, then transfers all that it can without blocking. */
enum channel_state streams_poll(struct pollfd *others, size_t count);
