package dev.reeve.host.network;

import dev.reeve.base.json.Json;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.util.List;
import tools.jackson.databind.JsonNode;

/** The host's own addresses, for a plain user's {@link MicrovmFilter}. From inside their namespace those look remote. */
final class HostAddresses {
    private final UserNamespace userNamespace;
    private volatile boolean needed;
    private volatile List<String> last = List.of();

    HostAddresses(UserNamespace userNamespace) {
        this.userNamespace = userNamespace;
    }

    /** Empty if the layout needs none. */
    List<String> readFor(NetworkLayout layout) throws IOException, InterruptedException {
        needed = UserNamespace.isRootless() && MicrovmFilter.isNeededBy(layout);
        last = needed ? read() : List.of();
        return last;
    }

    /** Any thread may ask. */
    boolean areUnchanged() throws IOException, InterruptedException {
        return !needed || read().equals(last);
    }

    /** Routes, since they also have broadcast addresses, local ranges and the addresses of each VRF. */
    private List<String> read() throws IOException, InterruptedException {
        String routes = userNamespace
                .plainly("ip", "-4", "-json", "route", "show", "table", "all")
                .run();
        return Json.read(routes.isBlank() ? "[]" : routes, JsonNode.class)
                .valueStream()
                .filter(route -> route.path("type").asString("").matches("local|broadcast"))
                .map(route -> route.path("dst").asString(""))
                .filter(target -> target.matches("[\\d./]+") && !target.startsWith("127."))
                .distinct()
                .sorted()
                .toList();
    }
}
