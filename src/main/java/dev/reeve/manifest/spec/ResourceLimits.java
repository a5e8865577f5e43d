package dev.reeve.manifest.spec;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.base.value.ByteSize;
import org.jspecify.annotations.Nullable;

/**
 * What each replica of a service may use. Null means no limit.
 *
 * @param cpuShares a weight for when services compete for the CPU; the usual weight is 1024
 * @param cpus a quota, in cores
 * @param reservation the memory that is reserved for it, which may be 0; null for its whole limit
 */
public record ResourceLimits(
        @Nullable ByteSize memory,
        @Nullable Integer cpuShares,
        @Nullable Double cpus,
        @Nullable Integer pids,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable ByteSize reservation) {
    public static final ResourceLimits NONE = new ResourceLimits(null, null, null, null);

    private static final long MEBIBYTE = 1 << 20;
    private static final long BYTES_PER_PAGE_TABLE_BYTE = 200;

    public ResourceLimits(
            @Nullable ByteSize memory, @Nullable Integer cpuShares, @Nullable Double cpus, @Nullable Integer pids) {
        this(memory, cpuShares, cpus, pids, null);
    }

    public long reservedBytes() {
        return reservation != null ? reservation.bytes() : memory != null ? memory.bytes() : 0;
    }

    /** Applies a memory limit if there is none, and reserves the whole limit. */
    public ResourceLimits withDefaultMemory(ByteSize limit) {
        return new ResourceLimits(memory != null ? memory : limit, cpuShares, cpus, pids);
    }

    /** Reserving the whole limit gives the same result as the default. */
    public ResourceLimits reserving(ByteSize amount) {
        ResourceLimits whole = new ResourceLimits(memory, cpuShares, cpus, pids);
        return whole.reservedBytes() == amount.bytes()
                ? whole
                : new ResourceLimits(memory, cpuShares, cpus, pids, amount);
    }

    /** The memory that the host and KVM need to map a guest of this memory: 0.5% of it, in whole mebibytes. */
    public long pageTableBytes() {
        return memory == null ? 0 : Math.ceilDiv(memory.bytes(), BYTES_PER_PAGE_TABLE_BYTE * MEBIBYTE) * MEBIBYTE;
    }
}
