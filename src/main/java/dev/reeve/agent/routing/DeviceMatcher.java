package dev.reeve.agent.routing;

import dev.reeve.manifest.spec.Device;
import dev.reeve.manifest.spec.Subnet;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/** Matches a sender against devices in the same order as the rules: by MAC address, then address, then subnet. */
final class DeviceMatcher<T> {
    private final Map<String, T> exact = new HashMap<>();
    private final NavigableMap<Long, Map.Entry<Subnet, T>> subnets = new TreeMap<>();

    void put(Device device, T value) {
        if (device instanceof Device.Addresses own && !own.isSingle()) {
            subnets.put(own.subnet().first(), Map.entry(own.subnet(), value));
        } else {
            exact.put(device.toString(), value);
        }
    }

    Optional<T> find(String mac, String address) {
        return Optional.ofNullable(exact.getOrDefault(mac, exact.get(address)))
                .or(() -> Optional.of(address)
                        .filter(KnownDevices::isIpv4)
                        .map(four -> subnets.floorEntry(Subnet.number(four)))
                        .map(Map.Entry::getValue)
                        .filter(nearest -> nearest.getKey().last() >= Subnet.number(address))
                        .map(Map.Entry::getValue));
    }
}
