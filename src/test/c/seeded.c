/*
 * A replacement for libFuzzer, which needs clang. It runs a target on a fixed series of mutations of each
 * seed file.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TRIES 2000
#define MAX_SEED_BYTES 4096

int LLVMFuzzerTestOneInput(const unsigned char *input, size_t length);

static size_t random_below(size_t limit) {
    return (size_t)rand() % limit;
}

static void run_mutation(const unsigned char *seed, size_t seed_length) {
    static const unsigned char EXTREMES[] = {0, 1, 0x7f, 0x80, 0xff, '\n', '9', '-'};
    size_t length = random_below(8) == 0 ? 1 + random_below(seed_length) : seed_length;
    unsigned char *input =
        memcpy(malloc(length), seed, length); /* exact size, so that ASan detects an overrun */
    for (size_t edits = random_below(5); edits > 0; edits--) {
        input[random_below(length)] =
            random_below(2) == 0 ? EXTREMES[random_below(sizeof EXTREMES)] : seed[random_below(seed_length)];
    }
    LLVMFuzzerTestOneInput(input, length);
    free(input);
}

int main(int count, char **files) {
    for (int i = 1; i < count; i++) {
        unsigned char seed[MAX_SEED_BYTES];
        FILE *file = fopen(files[i], "rb");
        size_t seed_length = file == NULL ? 0 : fread(seed, 1, sizeof seed, file);
        if (seed_length == 0) {
            fprintf(stderr, "cannot read %s\n", files[i]);
            return 1;
        }
        fclose(file);
        for (int round = 0; round < TRIES; round++) {
            run_mutation(seed, seed_length);
        }
    }
    printf("Done %d runs\n", (count - 1) * TRIES);
    return 0;
}
