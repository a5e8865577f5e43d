package dev.reeve.base.linux;

import java.util.Optional;

/** Identifies a process within one boot. The start time distinguishes it from a later process with the same PID. */
public record ProcessId(int pid, long startTicks) {
    private static final int PIDFD_SEND_SIGNAL = 424;
    private static final int PIDFD_OPEN = 434;

    /** Returns the process that currently has this PID. */
    public static Optional<ProcessId> of(int pid) {
        return ProcessEntry.read(pid).map(ProcessEntry::id);
    }

    /** Returns true when unsure, so that a live process is never replaced or cleaned up. */
    public boolean isAlive() {
        return ProcessEntry.mayBeAlive(this);
    }

    private boolean stillHasPid() {
        return of(pid).equals(Optional.of(this));
    }

    /** Sends a signal. Does nothing if the process is gone. */
    public void signal(int number) throws ErrnoException {
        try {
            send(number);
        } catch (ErrnoException failure) {
            if (failure.errno() != Errno.ESRCH) {
                throw failure;
            }
        }
    }

    private void send(int number) throws ErrnoException {
        int pidfd;
        try {
            pidfd = Libc.call("syscall", PIDFD_OPEN, pid, 0);
        } catch (ErrnoException unavailable) {
            // An old kernel or a seccomp filter prevents pidfd_open. The check and the signal are then not atomic.
            if (stillHasPid()) {
                Libc.call("kill", pid, number);
            }
            return;
        }
        // The pidfd was opened before the check, so it refers to the process that passes the check.
        try (Descriptor process = new Descriptor(pidfd)) {
            if (stillHasPid()) {
                Libc.call("syscall", PIDFD_SEND_SIGNAL, process.number(), number, 0, 0);
            }
        }
    }
}
