package dev.reeve.manifest.settings;

import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.spec.NetworkSpec;
import dev.reeve.manifest.spec.Subnet;
import dev.reeve.manifest.text.YamlFields;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The fleet's settings in {@code server.yaml}.
 *
 * @param address where the other servers reach this one; null for the address that its nodes use
 * @param grace how long a node may be silent before it is lost
 * @param nodeBits the prefix length of the subnet that each node gets from the pool
 * @param logLength for how many changes a deletion stays in the log
 */
public record FleetSettings(
        @Nullable ServerAddress address,
        Duration heartbeat,
        Duration grace,
        ByteSize defaultMemory,
        Subnet pool,
        int nodeBits,
        Duration certificateLifetime,
        Duration keyLifetime,
        int logLength) {
    public static final FleetSettings DEFAULT = read(YamlFields.empty());

    private static final int MISSED_HEARTBEATS = 3;
    private static final int MAX_NODE_BITS = 24;

    static FleetSettings read(YamlFields fleet) {
        Duration heartbeat = fleet.get("heartbeat", text -> atLeast(text, Duration.ofMillis(100)), "5s");
        Duration shortest = failureDetectionTime(heartbeat);
        Subnet pool = fleet.get("pool", text -> NetworkSpec.checkSubnet(Subnet.parse(text)), "10.64.0.0/10");
        FleetSettings settings = new FleetSettings(
                fleet.get("address", ServerAddress::parse).orElse(null),
                heartbeat,
                fleet.get("grace", Durations::parse, "1m"),
                fleet.get("default_memory", text -> ByteSize.parse(text, "1m", "1024t"), "256m"),
                pool,
                fleet.get("node_bits", text -> Values.integer(text, 8, MAX_NODE_BITS), "20"),
                fleet.get("certificate_lifetime", text -> atLeast(text, shortest))
                        .orElse(Duration.ofDays(90)),
                fleet.get("key_lifetime", text -> atLeast(text, shortest)).orElse(Duration.ofDays(30)),
                fleet.get("log_length", text -> Values.integer(text, 1, Integer.MAX_VALUE), "100000"));
        if (settings.nodeBits < pool.bits()) {
            String key = fleet.field("node_bits").isPresent() ? "node_bits" : "pool";
            fleet.refuse(key, "A node's subnet, /" + settings.nodeBits + " by node_bits, is larger than the pool.");
        }
        fleet.rejectUnknown();
        return settings;
    }

    /** How long either end waits for a message before it closes the connection. */
    public static Duration silenceTimeout(Duration heartbeat) {
        return heartbeat.multipliedBy(MISSED_HEARTBEATS);
    }

    /** The time in which a server detects that a node is silent, and notifies the other servers. */
    public static Duration failureDetectionTime(Duration heartbeat) {
        return silenceTimeout(heartbeat).multipliedBy(2);
    }

    private static Duration atLeast(String text, Duration least) {
        Duration duration = Durations.parse(text);
        Values.rejectIf(duration.compareTo(least) < 0, "This must be at least " + Durations.format(least) + ".");
        return duration;
    }
}
