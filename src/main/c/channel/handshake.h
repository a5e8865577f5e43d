/* What a guest and its host exchange before streams open, in big-endian. See docs/internals/formats.md. */
#pragma once

#include <stdint.h>

#define GUEST_MAGIC "REEVEVM"
#define GUEST_VERSION 1
#define CHANNEL_PORT 1024 /* on the host, for vsock */
#define MAX_SETUP_BYTES (64u << 20)

struct hello {
    char magic[7];
    uint8_t version;
};

/* Followed by the setup script, of `length` bytes. */
struct config {
    uint64_t wall_nanoseconds;
    uint64_t length;
};

struct status {
    uint8_t failed;
    char reason[511];
};
