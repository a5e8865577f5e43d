/* Fuzzes the host's end of a guest's channel. The input is everything that the guest sends. */
#include "../../main/c/channel/streams.c" /* for its state, which must be reset */

#include <signal.h>
#include <sys/socket.h>

#define OPEN_STREAMS 3
#define ZEROS 0xff /* expands to many zeros, so that a short input can fill a window */
#define RUN_BYTES 8192

static enum channel_state send_as_guest(int guest, const unsigned char *bytes, size_t length) {
    static char discarded[BUFFER_BYTES];
    struct pollfd always = {guest, POLLOUT, 0}; /* so that streams_poll() never blocks */
    write_fully(guest, bytes, length);
    enum channel_state state = streams_poll(&always, 1);
    recv(guest, discarded, sizeof discarded, MSG_DONTWAIT);
    for (size_t i = 0; i < MAX_STREAMS; i++) {
        if (streams[i].received.length + streams[i].uncredited > WINDOW || streams[i].credit > WINDOW) {
            abort();
        }
    }
    return state;
}

int LLVMFuzzerTestOneInput(const unsigned char *input, size_t length) {
    static const unsigned char zeros[RUN_BYTES];
    int ends[2], callers[OPEN_STREAMS][2];
    signal(SIGPIPE, SIG_IGN);
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    streams_init(ends[0], NULL);
    for (size_t i = 0; i < OPEN_STREAMS; i++) {
        socketpair(AF_UNIX, SOCK_STREAM, 0, callers[i]);
        streams_open(callers[i][0]);
    }
    /* The first caller never reads, the second has sent data, and the third has disconnected. */
    write_fully(callers[1][1], zeros, sizeof zeros);
    close(callers[2][1]);

    enum channel_state state = CHANNEL_OPEN;
    for (size_t at = 0; at < length && state == CHANNEL_OPEN;) {
        const unsigned char *run = memchr(input + at, ZEROS, length - at);
        size_t plain = run == NULL ? length - at : (size_t)(run - input) - at;
        state = plain > 0 ? send_as_guest(ends[1], input + at, plain)
                          : send_as_guest(ends[1], zeros, sizeof zeros);
        at += plain > 0 ? plain : 1;
    }

    for (struct stream *stream = streams; stream < streams + MAX_STREAMS; stream++) {
        if (stream->used && stream->socket >= 0) {
            close(stream->socket);
        }
        free(stream->received.bytes);
        *stream = (struct stream){0};
    }
    free(inbox.bytes);
    free(outbox.bytes);
    inbox = outbox = (struct buffer){0};
    close(ends[0]);
    close(ends[1]);
    close(callers[0][1]);
    close(callers[1][1]);
    return 0;
}
