package dev.reeve.base.linux;

import dev.reeve.base.value.Ulimit;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** How many descriptors this process may have, and whether it is about to run out. */
public final class DescriptorLimit {
    private static final int EMFILE = 24;
    private static final int POLLNVAL = 0x20;
    private static final int POLLFD_BYTES = 8;
    private static final int REVENTS_OFFSET = 6;
    private static final int LEAST_ROOM = 16;
    private static final int AMPLE_ROOM = 128;

    private DescriptorLimit() {}

    /** Allows this process as many as it may have. Returns the limit that it was started with. */
    public static Ulimit raiseLimit() throws ErrnoException {
        Ulimit former = limit();
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment raised = arena.allocateFrom(ValueLayout.JAVA_LONG, former.hard(), former.hard());
            Libc.call("setrlimit", Ulimit.Resource.NOFILE.number(), raised.address());
        }
        return former;
    }

    /**
     * Call it before a step that the JDK does not recover from if it runs out half-way. The room is far more than one
     * step needs, since other threads take from it meanwhile.
     */
    public static void expectRoom() throws ErrnoException {
        if (areShort()) {
            throw new ErrnoException("open", EMFILE);
        }
    }

    public static boolean areShort() {
        try {
            int limit = Math.clamp(limit().soft(), 0, Integer.MAX_VALUE);
            int room = Math.clamp(limit / 4, LEAST_ROOM, AMPLE_ROOM);
            return countFree(Math.max(0, limit - 2 * room), limit) < room;
        } catch (ErrnoException loweredMeanwhile) {
            return true;
        }
    }

    /** {@code poll} tells which numbers are not open, and takes none itself. The kernel gives out the highest last. */
    private static int countFree(int from, int until) throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment entries = arena.allocate((long) (until - from) * POLLFD_BYTES, POLLFD_BYTES);
            for (int number = from; number < until; number++) {
                entries.set(ValueLayout.JAVA_INT, (long) (number - from) * POLLFD_BYTES, number);
            }
            Libc.call("poll", entries.address(), until - from, 0);
            int free = 0;
            for (long at = REVENTS_OFFSET; at < entries.byteSize(); at += POLLFD_BYTES) {
                free += entries.get(ValueLayout.JAVA_SHORT, at) == POLLNVAL ? 1 : 0;
            }
            return free;
        }
    }

    private static Ulimit limit() throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment limit = arena.allocate(ValueLayout.JAVA_LONG, 2);
            Libc.call("getrlimit", Ulimit.Resource.NOFILE.number(), limit.address());
            return new Ulimit(
                    Ulimit.Resource.NOFILE,
                    limit.getAtIndex(ValueLayout.JAVA_LONG, 0),
                    limit.getAtIndex(ValueLayout.JAVA_LONG, 1));
        }
    }
}
