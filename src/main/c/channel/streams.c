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
    CREDIT = 'C', /* its length is the amount, and it has no payload */
    CLOSE = 'X',
};

struct buffer {
    unsigned char *bytes;
    size_t length;
};

/* Its number is free again when both ends have closed it. */
struct stream {
    bool used, announced, close_sent, close_received;
    int socket;
    struct buffer arrived;
    size_t credit; /* what may still be sent */
    size_t owed;   /* what has been passed on, and not yet credited */
};

static int channel;
static int (*opener)(void);
static struct stream streams[MAX_STREAMS];
static struct buffer inbox, outbox;

static void drop(struct buffer *buffer, size_t length) {
    buffer->length -= length;
    memmove(buffer->bytes, buffer->bytes + length, buffer->length);
}

static void start(struct stream *stream, int socket, bool announced) {
    fcntl(socket, F_SETFL, O_NONBLOCK);
    *stream = (struct stream){.used = true,
                              .announced = announced,
                              .socket = socket,
                              .arrived = {allocate(WINDOW, 1), 0},
                              .credit = WINDOW};
}

static void close_socket(struct stream *stream) {
    close(stream->socket);
    stream->socket = -1;
}

static void free_if_over(struct stream *stream) {
    if (stream->close_sent && stream->close_received) {
        free(stream->arrived.bytes);
        *stream = (struct stream){0};
    }
}

static bool has_room(size_t payload) {
    return outbox.length + HEADER_BYTES + payload <= BUFFER_BYTES;
}

/* A payload has been put in its place already. */
static bool post(enum frame type, const struct stream *stream, size_t length) {
    if (!has_room(0)) {
        return false;
    }
    const unsigned char header[HEADER_BYTES] = {(unsigned char)type, (unsigned char)(stream - streams),
                                                (unsigned char)(length >> 8), (unsigned char)length};
    memcpy(outbox.bytes + outbox.length, header, sizeof header);
    outbox.length += HEADER_BYTES + (type == DATA ? length : 0);
    return true;
}

static bool obey(unsigned char type, struct stream *stream, const unsigned char *payload, size_t length) {
    if (type == OPEN && opener != NULL && !stream->used) {
        start(stream, opener(), true);
    } else if (!stream->used || stream->close_received) {
        return false;
    } else if (type == DATA && stream->arrived.length + stream->owed + length <= WINDOW) {
        memcpy(stream->arrived.bytes + stream->arrived.length, payload, length);
        stream->arrived.length += length;
    } else if (type == CREDIT && stream->credit + length <= WINDOW) {
        stream->credit += length;
    } else if (type == CLOSE) {
        stream->close_received = true;
        free_if_over(stream);
    } else {
        return false;
    }
    return true;
}

static enum channel_state receive(void) {
    ssize_t count = read(channel, inbox.bytes + inbox.length, BUFFER_BYTES - inbox.length);
    if (count <= 0) {
        return count < 0 && (errno == EAGAIN || errno == EINTR) ? CHANNEL_OPEN : CHANNEL_ENDED;
    }
    inbox.length += (size_t)count;
    size_t done = 0;
    while (inbox.length - done >= HEADER_BYTES) {
        const unsigned char *frame = inbox.bytes + done;
        size_t length = (size_t)frame[2] << 8 | frame[3];
        size_t payload = frame[0] == DATA ? length : 0;
        if (frame[1] >= MAX_STREAMS || payload > MAX_PAYLOAD) {
            return CHANNEL_ABUSED;
        }
        if (inbox.length - done < HEADER_BYTES + payload) {
            break;
        }
        if (!obey(frame[0], &streams[frame[1]], frame + HEADER_BYTES, length)) {
            return CHANNEL_ABUSED;
        }
        done += HEADER_BYTES + payload;
    }
    drop(&inbox, done);
    return CHANNEL_OPEN;
}

/* A reader that has gone takes everything. What it wrote before is still to be read. */
static void deliver(struct stream *stream) {
    if (stream->arrived.length > 0) {
        ssize_t count = write(stream->socket, stream->arrived.bytes, stream->arrived.length);
        size_t done = count >= 0 ? (size_t)count : errno == EAGAIN ? 0 : stream->arrived.length;
        drop(&stream->arrived, done);
        stream->owed += done;
    }
    if (stream->close_received && stream->arrived.length == 0) {
        close_socket(stream);
    }
}

static bool can_send(const struct stream *stream) {
    return stream->socket >= 0 && stream->announced && !stream->close_received && stream->credit > 0 &&
           has_room(MAX_PAYLOAD);
}

static void collect(struct stream *stream) {
    size_t most = stream->credit < MAX_PAYLOAD ? stream->credit : MAX_PAYLOAD;
    ssize_t count = read(stream->socket, outbox.bytes + outbox.length + HEADER_BYTES, most);
    if (count > 0) {
        post(DATA, stream, (size_t)count);
        stream->credit -= (size_t)count;
    } else if (count == 0 || errno != EAGAIN) {
        close_socket(stream);
    }
}

static void settle(struct stream *stream) {
    stream->announced = stream->announced || post(OPEN, stream, 0);
    while (!stream->close_sent && stream->owed >= MAX_PAYLOAD && post(CREDIT, stream, MAX_PAYLOAD)) {
        stream->owed -= MAX_PAYLOAD;
    }
    if (stream->socket < 0 && !stream->close_sent && post(CLOSE, stream, 0)) {
        stream->close_sent = true;
        free_if_over(stream);
    }
}

static struct stream *vacant(void) {
    for (struct stream *stream = streams; stream < streams + MAX_STREAMS; stream++) {
        if (!stream->used) {
            return stream;
        }
    }
    return NULL;
}

void streams_begin(int own_channel, int (*own_opener)(void)) {
    channel = own_channel;
    opener = own_opener;
    fcntl(channel, F_SETFL, O_NONBLOCK);
    inbox.bytes = allocate(BUFFER_BYTES, 1);
    outbox.bytes = allocate(BUFFER_BYTES, 1);
}

bool streams_have_room(void) {
    return vacant() != NULL;
}

void streams_open(int socket) {
    start(vacant(), socket, false);
}

int streams_socket(size_t number) {
    return streams[number].used ? streams[number].socket : -1;
}

static void await_news(struct pollfd ready[], struct pollfd *others, size_t count) {
    for (size_t i = 0; i < MAX_STREAMS; i++) {
        struct stream *stream = &streams[i];
        if (stream->used) {
            settle(stream);
        }
        int events =
            !stream->used ? 0 : (can_send(stream) ? POLLIN : 0) | (stream->arrived.length > 0 ? POLLOUT : 0);
        ready[i] = (struct pollfd){events == 0 ? -1 : stream->socket, (short)events, 0};
    }
    ready[MAX_STREAMS] = (struct pollfd){channel, outbox.length > 0 ? POLLIN | POLLOUT : POLLIN, 0};
    memcpy(ready + MAX_STREAMS + 1, others, count * sizeof *others);
    poll(ready, MAX_STREAMS + 1 + count, -1);
    memcpy(others, ready + MAX_STREAMS + 1, count * sizeof *others);
}

enum channel_state streams_turn(struct pollfd *others, size_t count) {
    static size_t first; /* the streams take turns, so that a flood on one does not starve the rest */
    struct pollfd ready[MAX_STREAMS + 1 + MAX_OTHER_WATCHES];
    await_news(ready, others, count);
    enum channel_state state = (ready[MAX_STREAMS].revents & ~POLLOUT) != 0 ? receive() : CHANNEL_OPEN;
    for (size_t turn = 0, from = first; turn < MAX_STREAMS; turn++) {
        size_t i = (from + turn) % MAX_STREAMS;
        if (streams_socket(i) >= 0) {
            deliver(&streams[i]);
        }
        if (streams_socket(i) >= 0 && (ready[i].revents & ~POLLOUT) != 0 && can_send(&streams[i])) {
            collect(&streams[i]);
            first = i + 1;
        }
    }
    ssize_t sent = outbox.length == 0 ? 0 : write(channel, outbox.bytes, outbox.length);
    drop(&outbox, sent >= 0 ? (size_t)sent : errno == EAGAIN ? 0 : outbox.length);
    return state;
}
