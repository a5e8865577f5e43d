package dev.reeve.agent.node;

import java.io.IOException;
import java.net.InetAddress;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Pings peers over the overlay. Their kernels answer, so a peer counts as reachable even if its agent is down. Only one
 * thread may call {@link #probe}.
 */
final class PeerProber {
    private static final int TIMEOUT_MILLIS = 1000;
    private static final int MISSES = 2;
    private static final int AT_ONCE = 16;

    private volatile Map<String, Integer> misses = Map.of();

    /** Returns whether each peer is reachable. */
    Map<String, Boolean> links() {
        Map<String, Boolean> links = new TreeMap<>();
        misses.forEach((peer, count) -> links.put(peer, count < MISSES));
        return links;
    }

    /** Pings each peer at its address in {@code targets}. Returns true if any link came up or went down. */
    boolean probe(Map<String, String> targets) throws InterruptedException {
        Map<String, Boolean> before = links();
        Map<String, Integer> earlier = misses;
        Map<String, Integer> counted = new ConcurrentHashMap<>();
        // The JDK's ping would block a virtual thread's carrier, so these are platform threads.
        try (ExecutorService threads = Executors.newFixedThreadPool(
                AT_ONCE, Thread.ofPlatform().daemon().factory())) {
            threads.invokeAll(targets.entrySet().stream()
                    .map(target -> Executors.callable(() -> {
                        counted.put(
                                target.getKey(),
                                answers(target.getValue())
                                        ? 0
                                        : Math.min(MISSES, earlier.getOrDefault(target.getKey(), 0) + 1));
                    }))
                    .toList());
        }
        misses = counted;
        return !links().equals(before);
    }

    private static boolean answers(String address) {
        try {
            return InetAddress.ofLiteral(address).isReachable(TIMEOUT_MILLIS);
        } catch (IOException noRoute) {
            return false;
        }
    }
}
