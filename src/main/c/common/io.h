/* I/O, time and error helpers that all of the C programs share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Prints a message, with errno's text when errno is set, and exits 1. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* An optional hook that die() calls first. */
extern void (*before_die)(void);

/* Formats into a new string, or dies. */
char *text(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Returns the number of bytes written. If that is less than `length`, errno has the error. */
size_t write_fully(int fd, const void *data, size_t length);

/* Writes what a non-blocking descriptor accepts, and moves the rest to the front of the buffer. Returns the
 * length of the rest. If the reader has gone, everything is discarded. */
size_t write_pending(int fd, void *buffer, size_t length);

/* Returns false at the end of input or on an error. */
bool read_fully(int fd, void *data, size_t length);

/* CLOCK_MONOTONIC, which every process of one boot shares, the JVM included. */
int64_t monotonic_ms(void);

#define NEVER INT64_MAX

/* Converts a deadline to a timeout for poll(). */
int ms_until(int64_t deadline);

/* Opens /dev/null on any of descriptors 0 to 2 that is closed, so that no later file gets that number. */
void fill_standard_streams(void);

/* Writes to an existing file, such as one in /proc. */
bool write_file(const char *path, const char *content);

/* Creates the missing parent directories of an absolute path, ignoring errors. */
void make_parents(const char *path, mode_t mode);

/* Converts a waitpid() status to an exit code, as a shell does. */
int exit_code(int status);

/* Returns zeroed memory, or dies. */
void *allocate(size_t count, size_t size);

/* Connects to a path of any length, or makes a non-blocking listener there. Returns -1 on failure. */
int unix_socket(const char *path, bool listens);
