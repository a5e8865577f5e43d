package dev.reeve.base.value;

import dev.reeve.base.error.InvalidValueException;

/** A resource limit. {@link #UNLIMITED} means no limit. */
public record Ulimit(Resource resource, long soft, long hard) {
    public static final long UNLIMITED = -1;

    public enum Resource {
        CPU(0),
        FSIZE(1),
        DATA(2),
        STACK(3),
        CORE(4),
        RSS(5),
        NPROC(6),
        NOFILE(7),
        MEMLOCK(8),
        AS(9),
        LOCKS(10),
        SIGPENDING(11),
        MSGQUEUE(12),
        NICE(13),
        RTPRIO(14),
        RTTIME(15);

        private final int number;

        Resource(int number) {
            this.number = number;
        }

        /** The kernel's {@code RLIMIT_} constant. */
        public int number() {
            return number;
        }
    }

    public Ulimit {
        if (Long.compareUnsigned(soft, hard) > 0) {
            throw new InvalidValueException("The soft limit is above the hard one.");
        }
    }

    public static long amount(String text) {
        return Values.normalize(text).equals("unlimited")
                ? UNLIMITED
                : Values.longInteger(text, UNLIMITED, Long.MAX_VALUE);
    }
}
