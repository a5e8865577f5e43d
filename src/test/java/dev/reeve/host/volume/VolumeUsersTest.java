package dev.reeve.host.volume;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.LaunchRecords;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;

class VolumeUsersTest {
    private final VolumeUsers users = new VolumeUsers();

    private static InstanceId id(String name) {
        return new InstanceId("shop", name, 1);
    }

    private VolumeUsers.User start(String name, String... volumes) {
        VolumeUsers.User user = new VolumeUsers.User(
                LaunchRecords.named(LaunchRecord.nameOf(id(name))), "shop/" + name, List.of(volumes));
        users.add(user);
        return user;
    }

    /** Starts the work, and returns when it blocks. */
    private static <T> FutureTask<T> blocked(Callable<T> work) {
        FutureTask<T> task = new FutureTask<>(work);
        Thread thread = Thread.ofPlatform().daemon().start(task);
        await().until(() -> thread.getState() == Thread.State.WAITING);
        return task;
    }

    @Test
    void aReservationCoversAllUsersOfItsVolumesAndDelaysOnlyTheirProbes() throws Exception {
        VolumeUsers.User db = start("db", "rows", "log");
        VolumeUsers.User web = start("web", "uploads");
        start("other", "cache");
        FutureTask<String> probe;

        try (VolumeUsers.Reservation reservation = users.reserve(Set.of("rows", "uploads"))) {
            VolumeUsers.User late = start("late", "rows");
            assertThat(reservation.confirm().orElseThrow()).containsExactlyInAnyOrder(db, web, late);
            assertThat(users.outsideFreeze(id("other"), () -> "probed")).isEqualTo("probed");
            probe = blocked(() -> users.outsideFreeze(id("late"), () -> "probed"));
        }

        assertThat(probe.get()).isEqualTo("probed");
    }

    @Test
    void aReservationWaitsForAProbeAndForAnotherOfTheSameUser() throws Exception {
        start("db", "rows", "log");
        Semaphore answer = new Semaphore(0);
        FutureTask<Boolean> probe = blocked(() -> users.outsideFreeze(id("db"), () -> {
            answer.acquire();
            return true;
        }));
        FutureTask<VolumeUsers.Reservation> first = blocked(() -> users.reserve(Set.of("rows")));

        answer.release();

        assertThat(probe.get()).isTrue();
        FutureTask<VolumeUsers.Reservation> second = blocked(() -> users.reserve(Set.of("log")));
        first.get().close();
        assertThat(second.get().confirm()).isPresent();
    }

    @Test
    void aStopCancelsAReservationAndTheNextWaitsForItsEnd() throws Exception {
        VolumeUsers.User db = start("db", "rows");
        try (VolumeUsers.Reservation reservation = users.reserve(Set.of("rows"))) {
            users.stopping(id("db"));
            assertThat(reservation.cancelled()).isDone();
            assertThat(reservation.confirm()).isEmpty();
        }
        FutureTask<VolumeUsers.Reservation> next = blocked(() -> users.reserve(Set.of("rows")));

        users.remove(db.launch());

        assertThat(next.get().confirm()).contains(List.of());
    }
}
