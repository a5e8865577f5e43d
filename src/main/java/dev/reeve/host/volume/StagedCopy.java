package dev.reeve.host.volume;

import dev.reeve.host.disk.ThinPool;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;

/** A copy of a volume's data, made so that as little as possible is left for the time when its users are frozen. */
interface StagedCopy extends Closeable {
    static StagedCopy of(VolumeBackend backend, Path source, Path target) throws IOException {
        return ThinPool.holds(source)
                ? new ThinSnapshot(new ThinPool(backend.userNamespace()), source, target)
                : new IncrementalCopy(backend.userNamespace(), source, target);
    }

    /** Copies what has changed since the last call, while the source may be written to. */
    void precopy() throws IOException, InterruptedException;

    /** Records the source as it is, in place of any earlier capture. Returns early if it is {@code cancelled}. */
    void capture(CompletableFuture<?> cancelled) throws IOException, InterruptedException;

    /** Makes the target from the last capture, and no longer reads the source. */
    void finish() throws IOException, InterruptedException;

    /** LVM takes it at once. */
    record ThinSnapshot(ThinPool pool, Path source, Path target) implements StagedCopy {
        @Override
        public void precopy() {}

        @Override
        public void capture(CompletableFuture<?> cancelled) throws IOException, InterruptedException {
            if (ThinPool.holds(target)) {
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
