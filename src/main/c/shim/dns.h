/* DNS messages (RFC 1035), and answers from a table of names. See docs/internals/formats.md for the table. */
#ifndef REEVE_DNS_H
#define REEVE_DNS_H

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

/* As it goes over TCP. */
struct dns_message {
    uint16_t length; /* in the network's order */
    unsigned char bytes[UINT16_MAX];
};

struct dns_table {
    const char *text;
    size_t length;
    const char *group; /* a record that names a group counts only if it is this one */
};

bool dns_receive(int stream, struct dns_message *message);

bool dns_send(int stream, const struct dns_message *message);

/* Where a query's one question ends; 0 if it has none such. */
size_t dns_question_end(const unsigned char *query, size_t length);

/* The longest datagram that the query's sender takes. */
size_t dns_room_for_answer(const unsigned char *query, size_t length, size_t end);

/* Turns a query into a response with this code and no records. Returns its length. */
size_t dns_respond_empty(unsigned char *query, size_t length, enum dns_code code);

/*
 * Turns a query into a response of at most `room` bytes, which is 512 or more, and returns its length. If
 * `can_forward` and the table does not settle the query, returns 0 and leaves it unchanged.
 */
size_t dns_respond(unsigned char *query, size_t length, size_t room, struct dns_table table,
                   bool can_forward);

#endif
