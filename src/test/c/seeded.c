/* Stands in for libFuzzer, which needs clang: it gives a target a fixed series of damaged copies of each
 * file. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TRIES 2000
#define MAX_SEED_BYTES 4096

int LLVMFuzzerTestOneInput(const unsigned char *input, size_t length);

static size_t below(size_t limit) {
    return (size_t)rand() % limit;
}

static void try_damaged(const unsigned char *seed, size_t whole) {
    static const unsigned char EXTREMES[] = {0, 1, 0x7f, 0x80, 0xff, '\n', '9', '-'};
    size_t length = below(8) == 0 ? 1 + below(whole) : whole;
    unsigned char *input = memcpy(malloc(length), seed, length); /* no larger, so that ASan sees its end */
    for (size_t edits = below(5); edits > 0; edits--) {
        input[below(length)] = below(2) == 0 ? EXTREMES[below(sizeof EXTREMES)] : seed[below(whole)];
    }
    LLVMFuzzerTestOneInput(input, length);
    free(input);
}

int main(int count, char **files) {
    for (int i = 1; i < count; i++) {
        unsigned char seed[MAX_SEED_BYTES];
        FILE *file = fopen(files[i], "rb");
        size_t whole = file == NULL ? 0 : fread(seed, 1, sizeof seed, file);
        if (whole == 0) {
            fprintf(stderr, "cannot read %s\n", files[i]);
            return 1;
        }
        fclose(file);
        for (int round = 0; round < TRIES; round++) {
            try_damaged(seed, whole);
        }
    }
    printf("Done %d runs\n", (count - 1) * TRIES);
    return 0;
}
