package dev.reeve.agent.node;

import dev.reeve.api.wire.LinkMessage;
import dev.reeve.api.wire.NodeConfig;
import dev.reeve.api.wire.PeerList;
import dev.reeve.core.placement.NodeOffer;
import dev.reeve.manifest.FleetSettings;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What an agent runs for its fleet. Each call may throw {@link RefusedException} while the agent's store fails. */
public interface NodeWorkload {
    /** What the overlay is made from. {@code config} is null before the first delivery. */
    record Surroundings(@Nullable NodeConfig config, Set<String> projects, List<PeerList> rosters) {}

    /** {@code unreachable} are the peers that do not answer over the overlay. */
    record Connectivity(Duration heartbeat, List<String> unreachable) {
        public static final Connectivity UNKNOWN = new Connectivity(FleetSettings.DEFAULT.heartbeat(), List.of());
    }

    /** Restarts for ill health depend on it. */
    void observe(Connectivity connectivity) throws InterruptedException;

    LinkMessage.Cursor cursor() throws InterruptedException;

    /** Stores it with its cursor. Returns whether all that is stored then adds up to its digest. */
    boolean take(LinkMessage.Delivery delivery) throws InterruptedException;

    /** From now on, {@link #news} tells of every assignment once more. */
    void reportAll() throws InterruptedException;

    /** What has changed since it was last asked, and the events after that cursor which are not before {@code since}. */
    LinkMessage.Reports news(long eventCursor, Instant since) throws InterruptedException;

    /** Returns early when there may be news, or after {@link #stir}. */
    void awaitNews(Duration limit) throws InterruptedException;

    void stir();

    NodeOffer offer() throws IOException, InterruptedException;

    Surroundings surroundings() throws InterruptedException;

    /** Drops every assignment, and returns when nothing of them runs. */
    void giveUp() throws InterruptedException;

    /** Drops every assignment, and leaves what runs of them unmanaged. */
    void abandon() throws InterruptedException;
}
