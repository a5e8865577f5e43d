package dev.reeve.host.volume;

import dev.reeve.host.disk.ThinPool;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;

/** Copies a volume in stages, to minimise the time for which its users are frozen. */
interface StagedCopy extends Closeable {
    static StagedCopy of(VolumeBackend backend, Path source, Path target) throws IOException {
        return ThinPool.isThinVolume(source)
                ? new ThinSnapshot(new ThinPool(backend.userNamespace()), source, target)
                : new IncrementalCopy(backend.userNamespace(), source, target);
    }

    /** Copies the changes since the last call. The source may be written to during the copy. */
    void precopy() throws IOException, InterruptedException;

    /** Captures the current state of the source, replacing any earlier capture. Returns early if cancelled. */
    void capture(CompletableFuture<?> cancelled) throws IOException, InterruptedException;

    /** Creates the target from the last capture, without reading the source. */
    void finish() throws IOException, InterruptedException;

    /** An LVM snapshot is atomic, so it needs only the capture stage. */
    record ThinSnapshot(ThinPool pool, Path source, Path target) implements StagedCopy {
        @Override
        public void precopy() {}

        @Override
        public void capture(CompletableFuture<?> cancelled) throws IOException, InterruptedException {
            if (ThinPool.isThinVolume(target)) {
                pool.remove(target);
            }
            pool.snapshot(source, target);
        }

        @Override
        public void finish() {}

        @Override
        public void close() {}
    }
}
