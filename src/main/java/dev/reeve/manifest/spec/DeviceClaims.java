package dev.reeve.manifest.spec;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Prevents a device from having two routes. A route for a single address overrides a route for its subnet. */
public final class DeviceClaims {
    private record Claim(Subnet subnet, String route) {}

    private final Map<String, String> exact = new HashMap<>();
    private final NavigableMap<Long, Claim> subnets = new TreeMap<>();

    /** {@code gateway} distinguishes VLANs. Throws {@link InvalidValueException}. */
    public Device add(Device device, String gateway, String route) {
        if (device instanceof Device.Addresses(Subnet subnet) && subnet.size() > 1) {
            Map.Entry<Long, Claim> nearest = subnets.floorEntry(subnet.last());
            if (nearest != null
                    && nearest.getValue() instanceof Claim(Subnet other, String owner)
                    && other.overlaps(subnet)) {
                throw new InvalidValueException(subnet + " overlaps " + other + " of the route " + owner + ".");
            }
            subnets.put(subnet.first(), new Claim(subnet, route));
            return device;
        }
        String other = exact.putIfAbsent(device instanceof Device.Vlan ? "vlan " + gateway : device.toString(), route);
        Values.rejectIf(other != null, device + " is in the route " + other + " already.");
        return device;
    }
}
