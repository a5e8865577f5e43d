/* Plumbing that all of the C programs share. */
#ifndef REEVE_IO_H
#define REEVE_IO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Prints a message, with errno's text when errno is set, and exits 1. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* What die() calls first; NULL for nothing. */
extern void (*before_dying)(void);

/* Formats into a new string, or dies. */
char *text(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Returns how many bytes were written; fewer than `length` means an error, named by errno. */
size_t write_fully(int fd, const void *data, size_t length);

/* False at the end of input or on an error. */
bool read_fully(int fd, void *data, size_t length);

/* CLOCK_MONOTONIC, which every process of one boot shares, the JVM included. */
int64_t monotonic_ms(void);

/* A deadline that does not come. */
#define NEVER INT64_MAX

/* A timeout for poll() that ends at `deadline`. */
int ms_until(int64_t deadline);

/* Opens /dev/null on those of 0, 1 and 2 that are closed, so that no later file takes their place. */
void fill_standard_streams(void);

/* To a file that exists, such as one of the kernel's. */
bool write_file(const char *path, const char *content);

/* What a shell would make of a status from waitpid(). */
int exit_code(int status);

/* Zeroed memory, or dies. */
void *allocate(size_t count, size_t size);

/* Connects to a path of any length, or listens there without blocking. Returns -1 on failure. */
int unix_socket(const char *path, bool listens);

#endif
