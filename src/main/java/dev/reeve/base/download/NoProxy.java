package dev.reeve.base.download;

import dev.reeve.base.value.Values;
import java.math.BigInteger;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The rules of {@code NO_PROXY}, as Go and so Docker read it. No name is looked up, and a malformed entry is ignored.
 */
final class NoProxy {
    private static final Pattern RANGE = Pattern.compile("([^/]+)/(\\d{1,3})");
    private static final Pattern WITH_PORT = Pattern.compile("(\\[.*]|[^:]*):(\\d+)");

    private NoProxy() {}

    static boolean matches(String list, String host, int port) {
        return Arrays.stream(Values.normalize(list).split("[,\\s]+", -1))
                .anyMatch(entry -> !entry.isEmpty() && matchesEntry(entry, Values.normalize(host), port));
    }

    private static boolean matchesEntry(String entry, String host, int port) {
        if (entry.equals("*")) {
            return true;
        }
        Optional<InetAddress> address = Values.ipAddress(host);
        Matcher range = RANGE.matcher(entry);
        if (range.matches()) {
            Optional<InetAddress> network = Values.ipAddress(range.group(1));
            return address.isPresent()
                    && network.isPresent()
                    && contains(network.get(), Integer.parseInt(range.group(2)), address.get());
        }
        Matcher withPort = WITH_PORT.matcher(entry);
        boolean hasPort = withPort.matches();
        if (hasPort && !withPort.group(2).equals(Integer.toString(port))) {
            return false;
        }
        String name = (hasPort ? withPort.group(1) : entry).replaceFirst("^\\*\\.", ".");
        if (address.isPresent()) {
            return address.equals(Values.ipAddress(name));
        }
        return name.startsWith(".") ? host.endsWith(name) : host.equals(name) || host.endsWith("." + name);
    }

    private static boolean contains(InetAddress network, int prefixBits, InetAddress address) {
        int hostBits = network.getAddress().length * Byte.SIZE - prefixBits;
        BigInteger difference = new BigInteger(1, network.getAddress()).xor(new BigInteger(1, address.getAddress()));
        return network.getAddress().length == address.getAddress().length && difference.bitLength() <= hostBits;
    }
}
