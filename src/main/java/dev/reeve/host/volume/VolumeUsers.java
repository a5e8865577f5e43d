package dev.reeve.host.volume;

import dev.reeve.base.cgroup.CgroupFreezer;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.host.shim.LaunchRecord;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Tracks the runs that use volumes, including one-offs. It prevents a freeze from overlapping with their probes, their
 * stops or another freeze. No method does I/O while it holds the lock.
 */
public final class VolumeUsers {
    public interface Probing<T> {
        T probe() throws InterruptedException;
    }

    /** {@code service} is {@code PROJECT/SERVICE}. */
    public record User(LaunchRecord launch, String service, List<String> volumes) {}

    private static final class Entry {
        final User user;
        boolean stopping;
        int probes;

        @Nullable
        Reservation reservation;

        Entry(User user) {
            this.user = user;
        }
    }

    private final Map<String, Entry> byRun = new HashMap<>();
    private final Map<String, Long> starts = new HashMap<>();

    /** Call before the run asks for a volume. */
    public synchronized void add(User user) {
        if (!user.volumes().isEmpty()) {
            byRun.put(user.launch().name(), new Entry(user));
            user.volumes().forEach(volume -> starts.computeIfPresent(volume, (_, count) -> count + 1));
        }
    }

    /** Adds a run from an earlier agent, and thaws it in case that agent's guard process was also killed. */
    public void adopt(User user) throws IOException {
        add(user);
        Optional<CgroupFreezer> freezer = user.launch().cgroups().members().flatMap(CgroupFreezer::of);
        if (freezer.isPresent() && !user.volumes().isEmpty()) {
            freezer.get().thaw();
        }
    }

    /** Call when the run's processes are gone. */
    public synchronized void remove(LaunchRecord launch) {
        byRun.remove(launch.name());
        notifyAll();
    }

    /** Cancels any freeze of the instance's run, and delays new ones until the run has ended. Never blocks. */
    public synchronized void stopping(InstanceId id) {
        Entry entry = byRun.get(LaunchRecord.nameOf(id));
        if (entry != null) {
            entry.stopping = true;
            if (entry.reservation != null) {
                entry.reservation.cancelled.complete(true);
            }
            notifyAll();
        }
    }

    /** Runs a probe while its run is not frozen. A frozen run could not answer, and the probe itself may write. */
    public <T> T outsideFreeze(InstanceId id, Probing<T> probing) throws InterruptedException {
        Entry entry;
        synchronized (this) {
            entry = byRun.get(LaunchRecord.nameOf(id));
            while (entry != null && entry.reservation != null) {
                wait();
            }
            countProbe(entry, 1);
        }
        try {
            return probing.probe();
        } finally {
            countProbe(entry, -1);
        }
    }

    private synchronized void countProbe(@Nullable Entry entry, int change) {
        if (entry != null) {
            entry.probes += change;
            notifyAll();
        }
    }

    synchronized List<User> of(Set<String> volumes) {
        return entriesOf(volumes).stream().map(entry -> entry.user).toList();
    }

    /** Returns a counter that increases whenever a run starts with the volume. */
    synchronized long starts(String volume) {
        return starts.computeIfAbsent(volume, _ -> 0L);
    }

    /** Waits until none of the volumes' users is stopping, reserved by another or being probed. */
    synchronized Reservation reserve(Set<String> volumes) throws InterruptedException {
        while (entriesOf(volumes).stream().anyMatch(entry -> entry.stopping || entry.reservation != null)) {
            wait();
        }
        Reservation reservation = new Reservation(volumes);
        entriesOf(volumes).forEach(reservation::take);
        try {
            while (!reservation.cancelled.isDone()
                    && reservation.entries.stream().anyMatch(entry -> entry.probes > 0)) {
                wait();
            }
            return reservation;
        } catch (InterruptedException cancelled) {
            reservation.close();
            throw cancelled;
        }
    }

    private List<Entry> entriesOf(Set<String> volumes) {
        return byRun.values().stream()
                .filter(entry -> !Collections.disjoint(entry.user.volumes(), volumes))
                .toList();
    }

    /** The exclusive right to freeze the users of some volumes. Their probes wait until it is closed. */
    final class Reservation implements AutoCloseable {
        private final Set<String> volumes;
        private final List<Entry> entries = new ArrayList<>();
        private final CompletableFuture<Boolean> cancelled = new CompletableFuture<>();

        private Reservation(Set<String> volumes) {
            this.volumes = volumes;
        }

        private void take(Entry entry) {
            entry.reservation = this;
            entries.add(entry);
        }

        /** Completes when one of the users is to be stopped, and so must be thawed at once. */
        CompletableFuture<Boolean> cancelled() {
            return cancelled;
        }

        /** Reserves any users that have started since. Returns all users, or empty if one cannot be frozen now. */
        Optional<List<User>> confirm() {
            synchronized (VolumeUsers.this) {
                for (Entry entry : entriesOf(volumes)) {
                    if (entry.reservation == null && entry.probes == 0 && !entry.stopping) {
                        take(entry);
                    } else if (!entries.contains(entry)) {
                        return Optional.empty();
                    }
                }
                return cancelled.isDone() ? Optional.empty() : Optional.of(of(volumes));
            }
        }

        @Override
        public void close() {
            synchronized (VolumeUsers.this) {
                entries.forEach(entry -> entry.reservation = null);
                entries.clear();
                VolumeUsers.this.notifyAll();
            }
        }
    }
}
