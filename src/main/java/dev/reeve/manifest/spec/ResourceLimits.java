package dev.reeve.manifest.spec;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.base.value.ByteSize;
import org.jspecify.annotations.Nullable;

/**
 * What each replica of a service may use. Null is no limit.
 *
 * @param cpuShares a weight among services that want the CPU at once, where 1024 is the usual
 * @param cpus a quota, in cores
 * @param reservation the memory that is set aside for it, which may be 0; null for as much as its limit
 */
public record ResourceLimits(
        @Nullable ByteSize memory,
        @Nullable Integer cpuShares,
        @Nullable Double cpus,
        @Nullable Integer pids,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable ByteSize reservation) {
    public static final ResourceLimits NONE = new ResourceLimits(null, null, null, null);

    public ResourceLimits(
            @Nullable ByteSize memory, @Nullable Integer cpuShares, @Nullable Double cpus, @Nullable Integer pids) {
        this(memory, cpuShares, cpus, pids, null);
    }

    public long reservedBytes() {
        return reservation != null ? reservation.bytes() : memory != null ? memory.bytes() : 0;
    }

    /** Equal amounts give equal limits, however they were said. */
    public ResourceLimits reserving(ByteSize amount) {
        ResourceLimits whole = new ResourceLimits(memory, cpuShares, cpus, pids);
        return whole.reservedBytes() == amount.bytes()
                ? whole
                : new ResourceLimits(memory, cpuShares, cpus, pids, amount);
    }

    private static final long MEBIBYTE = 1 << 20;
    private static final long BYTES_PER_PAGE_TABLE_BYTE = 200;

    /** What the host and KVM need to map a guest of this memory: 0.5% of it, in whole mebibytes. */
    public long pageTableBytes() {
        return memory == null ? 0 : Math.ceilDiv(memory.bytes(), BYTES_PER_PAGE_TABLE_BYTE * MEBIBYTE) * MEBIBYTE;
    }
}
