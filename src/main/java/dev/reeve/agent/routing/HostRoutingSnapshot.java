package dev.reeve.agent.routing;

import dev.reeve.base.json.Json;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/**
 * One look at the host's links, routes and neighbours.
 *
 * @param neighbours MAC addresses by IP address
 */
record HostRoutingSnapshot(Map<String, Link> links, List<Entry> routes, Map<String, String> neighbours) {
    /** {@code vlanId} is 0 unless it is a VLAN of {@code parent}. */
    record Link(boolean up, List<String> addresses, String parent, int vlanId) {}

    /** {@code table} is empty for the main one, and {@code type} for an ordinary route. */
    record Entry(boolean six, String table, String type, String target, List<String> links, boolean isViaRouter) {
        boolean isOrdinary() {
            return type.isEmpty();
        }
    }

    static HostRoutingSnapshot take(UserNamespace userNamespace) throws IOException, InterruptedException {
        Map<String, Link> links = new TreeMap<>();
        for (JsonNode link : ask(userNamespace, "-details", "address", "show")) {
            links.put(
                    link.path("ifname").asString(""),
                    new Link(
                            link.path("flags")
                                    .valueStream()
                                    .anyMatch(flag -> flag.asString("").equals("UP")),
                            link.path("addr_info")
                                    .valueStream()
                                    .filter(address ->
                                            address.path("family").asString("").equals("inet"))
                                    .map(address ->
                                            address.path("local").asString("") + "/" + address.path("prefixlen"))
                                    .toList(),
                            link.path("link").asString(""),
                            link.at("/linkinfo/info_kind").asString("").equals("vlan")
                                    ? link.at("/linkinfo/info_data/id").asInt(0)
                                    : 0));
        }
        List<Entry> routes = new ArrayList<>();
        for (String family : families()) {
            for (JsonNode route : ask(userNamespace, family, "route", "show", "table", "all")) {
                routes.add(new Entry(
                        family.equals("-6"),
                        route.path("table").asString(""),
                        route.path("type").asString(""),
                        route.path("dst").asString(""),
                        route.findValuesAsString("dev"),
                        route.has("gateway") || route.has("via")));
            }
        }
        Map<String, String> neighbours = new TreeMap<>();
        for (JsonNode neighbour : ask(userNamespace, "neighbour", "show")) {
            if (neighbour.path("lladdr").asString("").matches("\\p{XDigit}{2}(:\\p{XDigit}{2}){5}")) {
                neighbours.put(
                        neighbour.path("dst").asString(""),
                        neighbour.path("lladdr").asString(""));
            }
        }
        return new HostRoutingSnapshot(links, routes, neighbours);
    }

    /** As options of {@code ip}. */
    static List<String> families() {
        return CurrentProcess.hasIpv6() ? List.of("-4", "-6") : List.of("-4");
    }

    private static JsonNode ask(UserNamespace userNamespace, String... words) throws IOException, InterruptedException {
        String text = userNamespace
                .plainly(
                        "ip",
                        Stream.concat(Stream.of("-json"), Stream.of(words)).toArray(String[]::new))
                .run();
        return Json.read(text.isBlank() ? "[]" : text, JsonNode.class);
    }

    boolean has(String link, String address) {
        Link found = links.get(link);
        return found != null && found.up() && found.addresses().equals(List.of(address));
    }
}
