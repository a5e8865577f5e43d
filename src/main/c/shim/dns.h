/* DNS messages (RFC 1035), and answers from a table of names. See docs/internals/formats.md for the table. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DNS_PORT 53
#define DNS_HEADER_BYTES 12
#define DNS_RESPONSE 0x80 /* both in the header's third byte */
#define DNS_TRUNCATED 0x02

enum dns_code {
    DNS_NO_ERROR = 0,
    DNS_FORMAT_ERROR = 1,
    DNS_SERVER_FAILURE = 2,
    DNS_NO_SUCH_NAME = 3,
    DNS_REFUSED = 5
};

/* A message with its TCP length prefix. */
struct dns_message {
    uint16_t length; /* in network byte order */
    unsigned char bytes[UINT16_MAX];
};

struct dns_table {
    const char *text;
    size_t length;
    const char *group; /* a record with a group is visible only to that group */
};

bool dns_receive(int stream, struct dns_message *message);

bool dns_send(int stream, const struct dns_message *message);

/* Returns the offset after the question, or 0 unless the query has exactly one valid question. */
size_t dns_question_end(const unsigned char *query, size_t length);

/* Returns the largest UDP response that the client accepts. */
size_t dns_max_response_size(const unsigned char *query, size_t length, size_t end);

/* Turns a query into a response with this code and no records. Returns its length. */
size_t dns_respond_empty(unsigned char *query, size_t length, enum dns_code code);

/* Turns a query into a response of at most `room` bytes, which must be 512 or more, and returns its length.
 * If `can_forward` is set and the table has no answer, returns 0 and leaves the query unchanged. */
size_t dns_respond(unsigned char *query, size_t length, size_t room, struct dns_table table,
                   bool can_forward);
