package dev.reeve.base.linux;

import java.util.Optional;

/** A process of this boot. Its start time tells it from any later one that gets its PID. */
public record ProcessId(int pid, long startTicks) {
    private static final int PIDFD_SEND_SIGNAL = 424;
    private static final int PIDFD_OPEN = 434;

    /** The process that has this PID now. */
    public static Optional<ProcessId> of(int pid) {
        return ProcessEntry.read(pid).map(ProcessEntry::id);
    }

    /** In doubt it is, so that nothing is started or cleared away in its place. */
    public boolean isAlive() {
        return ProcessEntry.mayLive(this);
    }

    private boolean hasItsPid() {
        return of(pid).equals(Optional.of(this));
    }

    /** Does nothing if the process is gone. */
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
            // An old kernel or a seccomp filter. The check and the signal are then a moment apart.
            if (hasItsPid()) {
                Libc.call("kill", pid, number);
            }
            return;
        }
        // The descriptor was opened before the check, so it can only be of the process that passes it.
        try (Descriptor process = new Descriptor(pidfd)) {
            if (hasItsPid()) {
                Libc.call("syscall", PIDFD_SEND_SIGNAL, process.number(), number, 0, 0);
            }
        }
    }
}
