#include "streams.h"
#include "../common/io.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HEADER_BYTES 4
#define MAX_PAYLOAD (32u << 10)
#define WINDOW (128u << 10)
#define BUFFER_BYTES (128u << 10)

enum frame {
    OPEN = 'O',
    DATA = 'D',
    CREDIT = 'C', /* no payload: the length field is the credit */
    CLOSE = 'X',
};

struct buffer {
    unsigned char *bytes;
    size_t length;
};

/* A stream's number can be reused once both ends have closed it. */
struct stream {
    bool used, announced, close_sent, close_received;
    int socket;
    struct buffer received;
    size_t credit;     /* bytes that may still be sent */
    size_t uncredited; /* bytes delivered but not yet credited */
};

static int channel;
static int (*opener)(void);
static struct stream streams[MAX_STREAMS];
static struct buffer inbox, outbox;

static void init_stream(struct stream *stream, int socket, bool announced) {
    fcntl(socket, F_SETFL, O_NONBLOCK);
    *stream = (struct stream){.used = true,
                              .announced = announced,
                              .socket = socket,
                              .received = {allocate(WINDOW, 1), 0},
                              .credit = WINDOW};
}

static void close_socket(struct stream *stream) {
    close(stream->socket);
    stream->socket = -1;
}

static void free_if_closed(struct stream *stream) {
    if (stream->close_sent && stream->close_received) {
        free(stream->received.bytes);
        *stream = (struct stream){0};
    }
}

static bool has_room(size_t payload) {
    return outbox.length + HEADER_BYTES + payload <= BUFFER_BYTES;
}

/* Returns false if the outbox is full. For DATA, the caller has already put the payload after the header. */
static bool queue_frame(enum frame type, const struct stream *stream, size_t length) {
    if (!has_room(0)) {
        return false;
    }
    const unsigned char header[HEADER_BYTES] = {(unsigned char)type, (unsigned char)(stream - streams),
                                                (unsigned char)(length >> 8), (unsigned char)length};
    memcpy(outbox.bytes + outbox.length, header, sizeof header);
    outbox.length += HEADER_BYTES + (type == DATA ? length : 0);
    return true;
}

static bool handle_frame(unsigned char type, struct stream *stream, const unsigned char *payload,
                         size_t length) {
    if (type == OPEN && opener != NULL && !stream->used) {
        init_stream(stream, opener(), true);
    } else if (!stream->used || stream->close_received) {
        return false;
    } else if (type == DATA && stream->received.length + stream->uncredited + length <= WINDOW) {
        memcpy(stream->received.bytes + stream->received.length, payload, length);
        stream->received.length += length;
    } else if (type == CREDIT && stream->credit + length <= WINDOW) {
        stream->credit += length;
    } else if (type == CLOSE) {
        stream->close_received = true;
        free_if_closed(stream);
    } else {
        return false;
    }
    return true;
}

static enum channel_state receive(void) {
    ssize_t count = read(channel, inbox.bytes + inbox.length, BUFFER_BYTES - inbox.length);
    if (count <= 0) {
        return count < 0 && (errno == EAGAIN || errno == EINTR) ? CHANNEL_OPEN : CHANNEL_CLOSED;
    }
    inbox.length += (size_t)count;
    size_t done = 0;
    while (inbox.length - done >= HEADER_BYTES) {
        const unsigned char *frame = inbox.bytes + done;
        size_t length = (size_t)frame[2] << 8 | frame[3];
        size_t payload = frame[0] == DATA ? length : 0;
        if (frame[1] >= MAX_STREAMS || payload > MAX_PAYLOAD) {
            return CHANNEL_PROTOCOL_ERROR;
        }
        if (inbox.length - done < HEADER_BYTES + payload) {
            break;
        }
        if (!handle_frame(frame[0], &streams[frame[1]], frame + HEADER_BYTES, length)) {
            return CHANNEL_PROTOCOL_ERROR;
        }
        done += HEADER_BYTES + payload;
    }
    inbox.length -= done;
    memmove(inbox.bytes, inbox.bytes + done, inbox.length);
    return CHANNEL_OPEN;
}

/* Discards the data if the reader has gone. The socket stays open, because it may still have data to read. */
static void write_to_socket(struct stream *stream) {
    size_t left = write_pending(stream->socket, stream->received.bytes, stream->received.length);
    stream->uncredited += stream->received.length - left;
    stream->received.length = left;
    if (stream->close_received && left == 0) {
        close_socket(stream);
    }
}

static bool can_send(const struct stream *stream) {
    return stream->socket >= 0 && stream->announced && !stream->close_received && stream->credit > 0 &&
           has_room(MAX_PAYLOAD);
}

static void read_from_socket(struct stream *stream) {
    size_t limit = stream->credit < MAX_PAYLOAD ? stream->credit : MAX_PAYLOAD;
    ssize_t count = read(stream->socket, outbox.bytes + outbox.length + HEADER_BYTES, limit);
    if (count > 0) {
        queue_frame(DATA, stream, (size_t)count);
        stream->credit -= (size_t)count;
    } else if (count == 0 || errno != EAGAIN) {
        close_socket(stream);
    }
}

static void queue_control_frames(struct stream *stream) {
    stream->announced = stream->announced || queue_frame(OPEN, stream, 0);
    while (!stream->close_sent && stream->uncredited >= MAX_PAYLOAD &&
           queue_frame(CREDIT, stream, MAX_PAYLOAD)) {
        stream->uncredited -= MAX_PAYLOAD;
    }
    if (stream->socket < 0 && !stream->close_sent && queue_frame(CLOSE, stream, 0)) {
        stream->close_sent = true;
        free_if_closed(stream);
    }
}

static struct stream *find_unused(void) {
    for (struct stream *stream = streams; stream < streams + MAX_STREAMS; stream++) {
        if (!stream->used) {
            return stream;
        }
    }
    return NULL;
}

void streams_init(int channel_fd, int (*open_socket)(void)) {
    channel = channel_fd;
    opener = open_socket;
    fcntl(channel, F_SETFL, O_NONBLOCK);
    inbox.bytes = allocate(BUFFER_BYTES, 1);
    outbox.bytes = allocate(BUFFER_BYTES, 1);
}

bool streams_have_room(void) {
    return find_unused() != NULL;
}

void streams_open(int socket) {
    init_stream(find_unused(), socket, false);
}

int streams_socket(size_t number) {
    return streams[number].used ? streams[number].socket : -1;
}

static void await_events(struct pollfd ready[], struct pollfd *others, size_t count) {
    for (size_t i = 0; i < MAX_STREAMS; i++) {
        struct stream *stream = &streams[i];
        if (stream->used) {
            queue_control_frames(stream);
        }
        int events =
            !stream->used ? 0 : (can_send(stream) ? POLLIN : 0) | (stream->received.length > 0 ? POLLOUT : 0);
        ready[i] = (struct pollfd){events == 0 ? -1 : stream->socket, (short)events, 0};
    }
    ready[MAX_STREAMS] = (struct pollfd){channel, outbox.length > 0 ? POLLIN | POLLOUT : POLLIN, 0};
    memcpy(ready + MAX_STREAMS + 1, others, count * sizeof *others);
    poll(ready, MAX_STREAMS + 1 + count, -1);
    memcpy(others, ready + MAX_STREAMS + 1, count * sizeof *others);
}

enum channel_state streams_poll(struct pollfd *others, size_t count) {
    static size_t first; /* round robin, so that a busy stream cannot starve the others */
    struct pollfd ready[MAX_STREAMS + 1 + MAX_OTHER_FDS];
    await_events(ready, others, count);
    enum channel_state state = (ready[MAX_STREAMS].revents & ~POLLOUT) != 0 ? receive() : CHANNEL_OPEN;
    for (size_t turn = 0, from = first; turn < MAX_STREAMS; turn++) {
        size_t i = (from + turn) % MAX_STREAMS;
        if (streams_socket(i) >= 0) {
            write_to_socket(&streams[i]);
        }
        if (streams_socket(i) >= 0 && (ready[i].revents & ~POLLOUT) != 0 && can_send(&streams[i])) {
            read_from_socket(&streams[i]);
            first = i + 1;
        }
    }
    outbox.length = write_pending(channel, outbox.bytes, outbox.length);
    return state;
}
