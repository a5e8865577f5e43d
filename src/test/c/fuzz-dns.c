/* Fuzzes a run's resolver. The input is a query from the container or guest. */
#include "../../main/c/shim/dns.h"

#include <stdlib.h>
#include <string.h>

static const char TABLE[] = "web A 10.0.0.2\nweb A 10.0.0.3 web\n2.0.0.10.in-addr.arpa PTR web-1.shop\n";

int LLVMFuzzerTestOneInput(const unsigned char *input, size_t length) {
    if (length < DNS_HEADER_BYTES) {
        return 0;
    }
    size_t room = dns_max_response_size(input, length, dns_question_end(input, length));
    /* Allocates the exact size, so that ASan detects an overrun. */
    unsigned char *message = memcpy(malloc(length > room ? length : room), input, length);
    size_t answered =
        dns_respond(message, length, room, (struct dns_table){TABLE, sizeof TABLE - 1, "web"}, false);
    if (answered < DNS_HEADER_BYTES || answered > room || memcmp(message, input, 2) != 0) {
        abort();
    }
    free(message);
    return 0;
}
