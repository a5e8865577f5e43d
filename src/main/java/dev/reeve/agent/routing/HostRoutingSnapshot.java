package dev.reeve.agent.routing;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.host.nftables.NetworkNamespace;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import tools.jackson.databind.JsonNode;

/** A snapshot of the host's links, routes and neighbours. {@code neighbours} has MAC addresses by IP address. */
record HostRoutingSnapshot(Map<String, Link> links, List<Route> routes, Map<String, String> neighbours) {
    /** {@code vlanId} is 0 unless the link is a VLAN on {@code parent}. */
    record Link(boolean up, List<String> addresses, String parent, int vlanId) {
        static Link of(JsonNode link) {
            List<String> addresses = link.path("addr_info")
                    .valueStream()
                    .filter(address -> address.path("family").asString("").equals("inet"))
                    .map(address -> address.path("local").asString("") + "/" + address.path("prefixlen"))
                    .toList();
            boolean isVlan = link.at("/linkinfo/info_kind").asString("").equals("vlan");
            int vlanId = isVlan ? link.at("/linkinfo/info_data/id").asInt(0) : 0;
            return new Link(
                    NetworkNamespace.isUp(link), addresses, link.path("link").asString(""), vlanId);
        }
    }

    /** {@code table} is empty for the main table, and {@code type} is empty for a unicast route. */
    record Route(boolean ipv6, String table, String type, String target, List<String> links, boolean isViaRouter) {
        boolean isUnicast() {
            return type.isEmpty();
        }
    }

    static HostRoutingSnapshot take(NetworkNamespace host) throws IOException, InterruptedException {
        Map<String, Link> links = new TreeMap<>();
        for (JsonNode link : host.ipJson("-details", "address", "show")) {
            links.put(link.path("ifname").asString(""), Link.of(link));
        }
        List<Route> routes = new ArrayList<>();
        for (String family : families()) {
            for (JsonNode route : host.ipJson(family, "route", "show", "table", "all")) {
                routes.add(new Route(
                        family.equals("-6"),
                        route.path("table").asString(""),
                        route.path("type").asString(""),
                        route.path("dst").asString(""),
                        route.findValuesAsString("dev"),
                        route.has("gateway") || route.has("via")));
            }
        }
        Map<String, String> neighbours = new TreeMap<>();
        for (JsonNode neighbour : host.ipJson("neighbour", "show")) {
            String mac = neighbour.path("lladdr").asString("");
            if (mac.matches("\\p{XDigit}{2}(:\\p{XDigit}{2}){5}")) {
                neighbours.put(neighbour.path("dst").asString(""), mac);
            }
        }
        return new HostRoutingSnapshot(links, routes, neighbours);
    }

    /** Returns the host's address families, as options of {@code ip}. */
    static List<String> families() {
        return CurrentProcess.hasIpv6() ? List.of("-4", "-6") : List.of("-4");
    }
}
