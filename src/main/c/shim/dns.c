#include "dns.h"

#include "../common/io.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PLAIN_LIMIT 512
#define EXTENDED_LIMIT 1232
#define OPT_BYTES 11
#define MAX_NAME_BYTES 255
#define MAX_LABEL_BYTES 63
#define MAX_LINE_BYTES 1024
#define MAX_ADDRESSES 2048
#define RECORD_HEADER_BYTES 12
#define QUESTION_POINTER 0xc0, DNS_HEADER_BYTES
#define CLASS_INTERNET 1

enum {
    TYPE_A = 1,
    TYPE_PTR = 12,
    TYPE_MX = 15,
    TYPE_AAAA = 28,
    TYPE_OPT = 41
};

enum {
    OPCODE_BITS = 0x78,
    FLAG_AUTHORITATIVE = 0x04,
    FLAG_RECURSION_DESIRED = 0x01,
    FLAG_RECURSION_AVAILABLE = 0x80 /* in the fourth byte */
};

/* The table's records for one name. */
struct records {
    struct in_addr addresses[MAX_ADDRESSES];
    size_t count;
    char target[MAX_NAME_BYTES]; /* of the PTR record; empty if there is none */
};

bool dns_receive(int stream, struct dns_message *message) {
    return read_fully(stream, &message->length, sizeof message->length) &&
           ntohs(message->length) >= DNS_HEADER_BYTES &&
           read_fully(stream, message->bytes, ntohs(message->length));
}

bool dns_send(int stream, const struct dns_message *message) {
    size_t length = sizeof message->length + ntohs(message->length);
    return write_fully(stream, message, length) == length;
}

size_t dns_question_end(const unsigned char *query, size_t length) {
    size_t at = DNS_HEADER_BYTES;
    while (at < length && query[at] != 0) {
        if (query[at] > MAX_LABEL_BYTES) {
            return 0;
        }
        at += 1U + query[at];
    }
    bool name_fits = at - DNS_HEADER_BYTES < MAX_NAME_BYTES;
    at += 5; /* the root, the type and the class */
    return name_fits && at <= length && query[4] == 0 && query[5] == 1 ? at : 0;
}

size_t dns_max_response_size(const unsigned char *query, size_t length, size_t end) {
    const unsigned char *option = query + end;
    if (end + OPT_BYTES > length || option[0] != 0 || option[1] != 0 || option[2] != TYPE_OPT) {
        return PLAIN_LIMIT;
    }
    size_t room = (size_t)option[3] << 8 | option[4];
    return room < PLAIN_LIMIT ? PLAIN_LIMIT : room > EXTENDED_LIMIT ? EXTENDED_LIMIT : room;
}

size_t dns_respond_empty(unsigned char *query, size_t length, enum dns_code code) {
    size_t end = dns_question_end(query, length);
    query[2] = DNS_RESPONSE | (query[2] & (OPCODE_BITS | FLAG_RECURSION_DESIRED));
    query[3] = (unsigned char)(FLAG_RECURSION_AVAILABLE | code);
    memset(query + 4, 0, DNS_HEADER_BYTES - 4);
    query[5] = end != 0;
    return end != 0 ? end : DNS_HEADER_BYTES;
}

/* Decodes labels to a lower-case dotted name. A byte that cannot occur in the table becomes '?'. */
static void read_name(const unsigned char *label, char name[MAX_NAME_BYTES]) {
    size_t length = 0;
    for (; *label != 0; label += 1 + *label) {
        for (size_t i = 1; i <= *label; i++) {
            name[length++] = isgraph(label[i]) && label[i] != '.' ? (char)tolower(label[i]) : '?';
        }
        name[length++] = '.';
    }
    name[length == 0 ? 0 : length - 1] = '\0';
}

/* Encodes a name as labels. Returns their length, or 0 if the name is invalid. */
static size_t write_name(const char *name, unsigned char labels[MAX_NAME_BYTES + 1]) {
    size_t at = 0;
    while (*name != '\0') {
        size_t length = strcspn(name, ".");
        if (length == 0 || length > MAX_LABEL_BYTES || at + length + 2 > MAX_NAME_BYTES) {
            return 0;
        }
        labels[at] = (unsigned char)length;
        memcpy(labels + at + 1, name, length);
        at += 1 + length;
        name += length + (name[length] == '.');
    }
    labels[at] = 0;
    return at + 1;
}

/* `fields` is the rest of a table line after the name. */
static void parse_record(char *fields, const char *group, struct records *found) {
    const char *type = strsep(&fields, " ");
    const char *value = strsep(&fields, " ");
    if (value == NULL || (fields != NULL && strcmp(fields, group) != 0)) {
        return;
    }
    if (strcmp(type, "PTR") == 0) {
        snprintf(found->target, sizeof found->target, "%s", value);
    } else if (found->count < MAX_ADDRESSES &&
               inet_pton(AF_INET, value, &found->addresses[found->count]) == 1) {
        found->count++;
    }
}

static void look_up(const char *name, struct dns_table table, struct records *found) {
    size_t name_length = strlen(name);
    found->count = 0;
    found->target[0] = '\0';
    for (size_t at = 0; at < table.length;) {
        const char *line = table.text + at;
        const char *end = memchr(line, '\n', table.length - at);
        size_t length = end != NULL ? (size_t)(end - line) : table.length - at;
        if (length > name_length && length < MAX_LINE_BYTES && line[name_length] == ' ' &&
            memcmp(line, name, name_length) == 0) {
            char fields[MAX_LINE_BYTES] = "";
            memcpy(fields, line + name_length + 1, length - name_length - 1);
            parse_record(fields, table.group, found);
        }
        at += length + 1;
    }
}

/* Returns the response's new length. The TTL is 0, because replicas can start and stop at any time. */
static size_t add_record(unsigned char *response, size_t length, size_t room, unsigned char type,
                         const void *data, size_t size) {
    const unsigned char header[RECORD_HEADER_BYTES] = {
        QUESTION_POINTER, 0, type, 0, CLASS_INTERNET, [RECORD_HEADER_BYTES - 1] = (unsigned char)size};
    if (length + sizeof header + size > room) {
        response[2] |= DNS_TRUNCATED;
        return length;
    }
    memcpy(response + length, header, sizeof header);
    memcpy(response + length + sizeof header, data, size);
    if (++response[7] == 0) {
        response[6]++;
    }
    return length + sizeof header + size;
}

/* Shuffles: with round robin, a client that queries twice per connection could always get one address. */
static size_t add_addresses(unsigned char *response, size_t length, size_t room, struct records *found) {
    while (found->count > 0) {
        struct in_addr *chosen = &found->addresses[(size_t)random() % found->count];
        length = add_record(response, length, room, TYPE_A, chosen, sizeof *chosen);
        *chosen = found->addresses[--found->count];
    }
    return length;
}

size_t dns_respond(unsigned char *query, size_t length, size_t room, struct dns_table table,
                   bool can_forward) {
    static struct records found;
    size_t end = dns_question_end(query, length);
    if (end == 0) {
        return dns_respond_empty(query, length, DNS_FORMAT_ERROR);
    }
    char name[MAX_NAME_BYTES];
    read_name(query + DNS_HEADER_BYTES, name);
    look_up(name, table, &found);
    int type = query[end - 4] << 8 | query[end - 3];
    unsigned char target[MAX_NAME_BYTES + 1];
    size_t target_size = found.target[0] == '\0' ? 0 : write_name(found.target, target);
    /* An alias may also be a public name, so other record types, such as TXT, are forwarded. */
    bool answered = type == TYPE_PTR
                        ? target_size > 0
                        : found.count > 0 && (type == TYPE_A || type == TYPE_AAAA || type == TYPE_MX);
    if (!answered && can_forward) {
        return 0;
    }
    bool exists = found.count > 0 || target_size > 0;
    dns_respond_empty(query, length, exists ? DNS_NO_ERROR : DNS_NO_SUCH_NAME);
    query[2] |= FLAG_AUTHORITATIVE;
    if (answered && type == TYPE_PTR) {
        return add_record(query, end, room, TYPE_PTR, target, target_size);
    }
    return type == TYPE_A ? add_addresses(query, end, room, &found) : end;
}
