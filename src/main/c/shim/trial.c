/* The program that `reeve doctor` runs in its trial container. */
#include "../common/io.h"
#include "modes.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *do_nothing(void *argument) {
    return argument;
}

int trial(const char *directory) {
    int file = open(text("%s/trial", directory), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    dprintf(STDOUT_FILENO, "write=%d\n", file < 0 ? errno : 0);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, do_nothing, NULL);
    dprintf(STDOUT_FILENO, "thread=%d\n", error != 0 ? error : pthread_join(thread, NULL));
    _exit(0);
}
