package dev.reeve.host.volume;

import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.host.volume.VolumeFreeze.FreezeFailedException;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;

/** Copies volumes consistently: first while their users run, then the remaining changes while they are frozen. */
final class PointInTimeCopy implements Closeable {
    private static final int MAX_PRECOPIES = 3;
    private static final Duration SHORT_PASS = Duration.ofMillis(100);
    private static final Duration RETRY_TIMEOUT = Duration.ofMinutes(1);
    private static final Duration RETRY_DELAY = Duration.ofMillis(200);

    private final VolumeAccess access;
    private final Volumes volumes;
    private final SortedSet<String> names;
    private final boolean live;
    private final List<StagedCopy> copies = new ArrayList<>();

    private PointInTimeCopy(VolumeAccess access, SortedSet<String> names, boolean live) {
        this.access = access;
        this.volumes = access.volumes();
        this.names = names;
        this.live = live;
    }

    /**
     * Copies each volume to its target, and returns how long users were frozen. Each target must be in a separate
     * temporary directory. With {@code live}, containers are not frozen. Guests still are, because a disk that changes
     * during a copy may not even mount.
     */
    static Duration take(VolumeAccess access, Map<String, Path> targets, boolean live)
            throws IOException, InterruptedException {
        try (PointInTimeCopy copy = new PointInTimeCopy(access, new TreeSet<>(targets.keySet()), live)) {
            copy.writers(copy.volumes.users().of(copy.names)).refuseUnfreezable();
            for (Map.Entry<String, Path> target : targets.entrySet()) {
                copy.copies.add(
                        StagedCopy.of(copy.volumes.backend(), copy.volumes.data(target.getKey()), target.getValue()));
            }
            Duration frozen = copy.precopyAndCapture();
            for (StagedCopy staged : copy.copies) {
                staged.finish();
            }
            return frozen;
        }
    }

    /** Retries if a user stops, exits or is still booting. Each attempt begins with a new precopy. */
    private Duration precopyAndCapture() throws IOException, InterruptedException {
        long deadline = Long.MAX_VALUE;
        while (true) {
            precopy();
            try (VolumeUsers.Reservation reservation = volumes.users().reserve(names)) {
                Optional<Duration> frozen = withLocks(names, () -> capture(reservation));
                if (frozen.isPresent()) {
                    return frozen.get();
                }
            } catch (FreezeFailedException broken) {
                deadline = Math.min(deadline, CurrentProcess.monotonicMillis() + RETRY_TIMEOUT.toMillis());
                if (CurrentProcess.monotonicMillis() >= deadline) {
                    throw new IOException(broken.getMessage() + "; try again, or stop it first", broken);
                }
            }
            Thread.sleep(RETRY_DELAY);
        }
    }

    /** Each pass leaves less for the next. A disk gets only one, because finding its changes means reading it all. */
    private void precopy() throws IOException, InterruptedException {
        int passes = writers(volumes.users().of(names)).containers().isEmpty() ? 1 : MAX_PRECOPIES;
        for (int pass = 0; pass < passes; pass++) {
            long began = CurrentProcess.monotonicMillis();
            for (StagedCopy copy : copies) {
                copy.precopy();
            }
            if (CurrentProcess.monotonicMillis() - began < SHORT_PASS.toMillis()) {
                return;
            }
        }
    }

    /** Holds the locks of all the volumes, so that no run can acquire one. Locks in name order to avoid deadlock. */
    private <T> T withLocks(SortedSet<String> rest, BackgroundTasks.Work<T> work)
            throws IOException, InterruptedException {
        if (rest.isEmpty()) {
            return work.run();
        }
        SortedSet<String> later = new TreeSet<>(rest);
        return volumes.withLock(later.removeFirst(), () -> withLocks(later, work));
    }

    /** Freezes the users and captures the volumes. Returns empty if a user's start or stop interfered. */
    private Optional<Duration> capture(VolumeUsers.Reservation reservation) throws IOException, InterruptedException {
        Optional<List<VolumeUsers.User>> users = reservation.confirm();
        if (users.isEmpty()) {
            return Optional.empty();
        }
        VolumeWriters writers = writers(users.get());
        writers.refuseUnfreezable();
        if (!writers.ending().isEmpty()) {
            throw new FreezeFailedException("the cgroup of " + String.join(", ", writers.ending()) + " is gone");
        }
        CompletableFuture<Boolean> cancelled = reservation.cancelled();
        List<VolumeFreeze> freezes = new ArrayList<>();
        VolumeBackend backend = volumes.backend();
        try {
            for (VolumeAccess.Holder guest : writers.guests()) {
                freezes.add(new GuestFreeze(backend.microvmHost(), guest));
            }
            if (!writers.containers().isEmpty()) {
                freezes.add(new CgroupFreeze(writers.containers()));
            }
            long began = CurrentProcess.monotonicMillis();
            for (VolumeFreeze freeze : freezes) {
                freeze.begin(cancelled);
            }
            for (StagedCopy copy : copies) {
                copy.capture(cancelled);
            }
            if (cancelled.isDone()) {
                return Optional.empty();
            }
            for (VolumeFreeze freeze : freezes.reversed()) {
                freeze.end();
            }
            return Optional.of(
                    Duration.ofMillis(writers.isEmpty() ? 0 : Math.max(1, CurrentProcess.monotonicMillis() - began)));
        } finally {
            closeAll(freezes);
        }
    }

    private VolumeWriters writers(List<VolumeUsers.User> users) throws IOException {
        return VolumeWriters.find(access, names, users, !live);
    }

    @Override
    public void close() throws IOException {
        closeAll(copies);
    }

    private static void closeAll(List<? extends Closeable> all) throws IOException {
        if (!all.isEmpty()) {
            try (Closeable _ = all.getFirst()) {
                closeAll(all.subList(1, all.size()));
            }
        }
    }
}
