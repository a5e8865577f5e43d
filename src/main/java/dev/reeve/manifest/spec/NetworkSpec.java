package dev.reeve.manifest.spec;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A network, with its name on the machine. For an {@code external} one, only the name is known.
 *
 * @param internal whether it has no route to the outside
 * @param parent the host's interface, for a macvlan network; null for a bridge
 * @param subnet null to allocate one
 * @param range where addresses are chosen from; null for all of the subnet
 * @param gateway null for the subnet's first address
 * @param reserved addresses that are never chosen
 * @param mtu 0 for the MTU of the host's default route
 */
public record NetworkSpec(
        String name,
        boolean external,
        boolean internal,
        @Nullable String parent,
        @Nullable Subnet subnet,
        @Nullable Subnet range,
        @Nullable String gateway,
        List<String> reserved,
        int mtu) {
    private static final int MAX_BITS = 30;
    private static final int MIN_BITS = 8;

    /** Throws {@link InvalidValueException}. */
    public NetworkSpec {
        if (parent != null) {
            device(parent);
        }
        if (subnet == null && (parent != null || range != null || gateway != null)) {
            throw new InvalidValueException("A macvlan network, an ip_range and a gateway each need a subnet.");
        }
        if (subnet != null) {
            checkSubnet(subnet);
        }
        if (subnet != null && range != null && (range.bits() < subnet.bits() || !range.overlaps(subnet))) {
            throw new InvalidValueException("The ip_range " + range + " is not within the subnet " + subnet + ".");
        }
        if (subnet != null && gateway != null && !subnet.isHostAddress(Subnet.number(gateway))) {
            throw new InvalidValueException("The gateway " + gateway + " is not within the subnet " + subnet + ".");
        }
    }

    /** Returns the subnet if a network can have it, or throws {@link InvalidValueException}. */
    public static Subnet checkSubnet(Subnet subnet) {
        boolean wrongSize = subnet.bits() < MIN_BITS || subnet.bits() > MAX_BITS;
        Values.rejectIf(wrongSize, "A subnet is from /8 to /30, which " + subnet + " is not.");
        boolean special = subnet.toString().matches("(0|127|22[4-9]|2[3-5]\\d)\\..*");
        Values.rejectIf(special, "No machine can have an address in " + subnet + ". Use one like 10.5.0.0/24.");
        return subnet;
    }

    public static NetworkSpec plain(String name, boolean external) {
        return new NetworkSpec(name, external, false, null, null, null, null, List.of(), 0);
    }

    /** Returns an interface's name, or throws {@link InvalidValueException}. */
    public static String device(String name) {
        return Values.matching(name, "\\w[\\w.-]{0,14}", "cannot be the name of an interface.");
    }
}
