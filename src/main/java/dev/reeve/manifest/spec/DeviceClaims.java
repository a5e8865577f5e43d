package dev.reeve.manifest.spec;

import dev.reeve.base.error.InvalidValueException;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Prevents a device from having two routes. A route for a single address overrides a route for its subnet. */
public final class DeviceClaims {
    private final Map<String, String> exact = new HashMap<>();
    private final NavigableMap<Long, Map.Entry<Subnet, String>> subnets = new TreeMap<>();

    /** {@code gateway} distinguishes VLANs. Throws {@link InvalidValueException}. */
    public Device add(Device device, String gateway, String route) {
        if (device instanceof Device.Addresses(Subnet subnet) && subnet.size() > 1) {
            Map.Entry<Long, Map.Entry<Subnet, String>> nearest = subnets.floorEntry(subnet.last());
            if (nearest != null && nearest.getValue().getKey().overlaps(subnet)) {
                throw new InvalidValueException(
                        subnet + " overlaps " + nearest.getValue().getKey() + " of the route "
                                + nearest.getValue().getValue() + ".");
            }
            subnets.put(subnet.first(), Map.entry(subnet, route));
            return device;
        }
        String other = exact.putIfAbsent(device instanceof Device.Vlan ? "vlan " + gateway : device.toString(), route);
        if (other != null) {
            throw new InvalidValueException(device + " is in the route " + other + " already.");
        }
        return device;
    }
}
