package dev.reeve.agent.routing;

import static java.util.stream.Collectors.toSet;

import dev.reeve.manifest.spec.Device;
import dev.reeve.manifest.spec.Subnet;
import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Remembers which device has which address. The kernel forgets within minutes, but devices sleep for longer. */
final class KnownDevices {
    private static final int MAX_PER_DEVICE = 16;
    private static final int MAX_ON_LAN = 4096;
    private static final int MAX_PROBED = 256;
    private static final int DISCARD_PORT = 9;
    private static final Duration REPLY_WAIT = Duration.ofMillis(100);

    private KnownDevices() {}

    /**
     * Merges the neighbours into the known addresses. It keeps the addresses of routed devices, and the LAN's other
     * IPv4 addresses, which show that their devices are not routed.
     */
    static Map<String, String> merge(RoutingState state, Map<String, String> neighbours) {
        Set<String> present = neighbours.entrySet().stream()
                .filter(seen -> isIpv4(seen.getKey()))
                .map(Map.Entry::getValue)
                .collect(toSet());
        Map<String, String> all = new LinkedHashMap<>(neighbours);
        state.sightings().forEach((address, mac) -> {
            if (!isIpv4(address) || !present.contains(mac)) {
                all.putIfAbsent(address, mac);
            }
        });
        DeviceMatcher<Boolean> matcher = new DeviceMatcher<>();
        state.devices().forEach(device -> matcher.put(device, true));
        Set<String> routed = all.entrySet().stream()
                .filter(seen -> matcher.find(seen.getValue(), seen.getKey()).isPresent())
                .map(Map.Entry::getValue)
                .collect(toSet());
        Map<String, Integer> counts = new HashMap<>();
        Map<String, String> kept = new TreeMap<>();
        all.forEach((address, mac) -> {
            boolean wanted = routed.contains(mac)
                    ? !address.startsWith("fe80:")
                    : kept.size() < MAX_ON_LAN
                            && isIpv4(address)
                            && state.lan()
                                    .attached()
                                    .anyMatch(segment -> segment.subnet().overlaps(Subnet.parse(address)));
            if (wanted && counts.merge(mac + isIpv4(address), 1, Integer::sum) <= MAX_PER_DEVICE) {
                kept.put(address, mac);
            }
        });
        return kept;
    }

    static boolean isIpv4(String address) {
        return !address.contains(":");
    }

    /** Triggers an ARP request for each routed address whose device has not been seen. */
    static void probeUnseen(RoutingState state) throws InterruptedException {
        List<Device.Addresses> unseen = state.unseenDevices()
                .filter(Device.Addresses::isSingle)
                .filter(device -> state.lan()
                        .attached()
                        .anyMatch(segment ->
                                segment.subnet().isHostAddress(device.subnet().first())))
                .limit(MAX_PROBED)
                .toList();
        for (Device device : unseen) {
            try (DatagramSocket socket = new DatagramSocket()) {
                socket.send(new DatagramPacket(new byte[0], 0, InetAddress.ofLiteral(device.toString()), DISCARD_PORT));
            } catch (IOException unreachable) {
                // The device stays unknown until it sends a packet.
            }
        }
        Thread.sleep(unseen.isEmpty() ? Duration.ZERO : REPLY_WAIT);
    }
}
