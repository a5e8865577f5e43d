package dev.reeve.host.loader;

import dev.reeve.manifest.ForwardingHost;
import dev.reeve.manifest.ManifestHost;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;

/** Charges one parse, until it is closed, against its own limit and a memory budget that the whole process shares. */
final class BudgetedHost implements ForwardingHost, AutoCloseable {
    /** Kept small, because a garbage collection pauses the agent's loop while it copies this much. */
    static final long SHARED_BYTES = Math.min(32 << 20, Runtime.getRuntime().maxMemory() / 4);

    /** A file is held as bytes, as text and in the YAML parser's buffer. */
    private static final int BYTES_PER_FILE_BYTE = 12;

    private static final AtomicLong IN_USE = new AtomicLong();

    private final ManifestHost host;
    private final long limit;
    private long charged;

    BudgetedHost(ManifestHost host, long limit) {
        this.host = host;
        this.limit = limit;
    }

    @Override
    public void charge(long bytes) {
        charged += bytes;
        if (IN_USE.addAndGet(bytes) > SHARED_BYTES || charged > limit) {
            throw new ManifestTooLargeException();
        }
    }

    /** A file that this method truncates always exceeds the budget, so it is never parsed. */
    @Override
    public byte[] read(Path file, int wanted) throws IOException {
        byte[] bytes = host.read(file, (int) Math.min(wanted, (limit - charged) / BYTES_PER_FILE_BYTE + 1));
        charge((long) bytes.length * BYTES_PER_FILE_BYTE);
        return bytes;
    }

    @Override
    public ManifestHost host() {
        return host;
    }

    @Override
    public void close() {
        IN_USE.addAndGet(-charged);
    }
}
