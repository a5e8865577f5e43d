package dev.reeve.host.network;

import dev.reeve.host.nftables.NetworkNamespace;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.util.List;

/** Reads the host's addresses for a rootless agent's {@link MicrovmFilter}. In its namespace they look remote. */
final class HostAddresses {
    private final NetworkNamespace host;
    private volatile boolean needed;
    private volatile List<String> last = List.of();

    HostAddresses(NetworkNamespace host) {
        this.host = host;
    }

    /** Returns the addresses, or an empty list if the layout does not need them. */
    List<String> readFor(NetworkLayout layout) throws IOException, InterruptedException {
        needed = UserNamespace.isRootless() && MicrovmFilter.isNeededBy(layout);
        last = needed ? read() : List.of();
        return last;
    }

    /** Thread-safe. */
    boolean areUnchanged() throws IOException, InterruptedException {
        return !needed || read().equals(last);
    }

    /** Reads the routes, because they also cover broadcast addresses, local ranges and the addresses of each VRF. */
    private List<String> read() throws IOException, InterruptedException {
        return host.ipJson("-4", "route", "show", "table", "all").stream()
                .filter(route -> route.path("type").asString("").matches("local|broadcast"))
                .map(route -> route.path("dst").asString(""))
                .filter(target -> target.matches("[\\d./]+") && !target.startsWith("127."))
                .distinct()
                .sorted()
                .toList();
    }
}
