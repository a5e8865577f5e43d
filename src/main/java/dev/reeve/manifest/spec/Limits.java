package dev.reeve.manifest.spec;

import org.jspecify.annotations.Nullable;

/**
 * What each replica of a service may use. Null is no limit.
 *
 * @param cpuShares a weight among services that want the CPU at once, where 1024 is the usual
 * @param cpus a quota, in cores
 */
public record Limits(
        @Nullable ByteSize memory,
        @Nullable Integer cpuShares,
        @Nullable Double cpus,
        @Nullable Integer pids) {
    public static final Limits NONE = new Limits(null, null, null, null);

    private static final long MEBIBYTE = 1 << 20;
    private static final long BYTES_PER_PAGE_TABLE_BYTE = 200;

    /** What the host and KVM need to map a guest of this memory: 0.5% of it, in whole mebibytes. */
    public long pageTableBytes() {
        return memory == null ? 0 : Math.ceilDiv(memory.bytes(), BYTES_PER_PAGE_TABLE_BYTE * MEBIBYTE) * MEBIBYTE;
    }
}
