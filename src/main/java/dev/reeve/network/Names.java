package dev.reeve.network;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.lifecycle.InstanceId;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.Values;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Which names lead to which addresses, for each member. */
public final class Names {
    private static final int MAX_LABEL_LENGTH = 63;

    private Names() {}

    /** The same for all of an instance's runs, unlike Docker's. */
    public static String hostname(InstanceId id, Networking networking) {
        String own = (id.name() + "-" + id.replica()).replaceAll("[_.]", "-");
        return requireNonNullElse(networking.hostname(), own.substring(Math.max(0, own.length() - MAX_LABEL_LENGTH)));
    }

    public static List<String> of(InstanceId id, Networking networking, Networking.Membership membership) {
        return Stream.of(
                        Stream.of(
                                id.name(),
                                id.name() + "." + membership.network().name(),
                                hostname(id, networking),
                                id.project() + "-" + id.name() + "-" + id.replica()),
                        Stream.ofNullable(networking.name()),
                        membership.aliases().stream())
                .flatMap(names -> names)
                .map(Values::fold)
                .distinct()
                .toList();
    }

    /**
     * As a hosts file. A name leads to the member's own project if that has it, and through the first of the member's
     * networks that has it. Replicas that are not running are left out, unless none is.
     */
    static String seenBy(Member viewer, Layout layout) {
        Map<String, List<String>> addresses = new TreeMap<>();
        addFrom(viewer, layout, true, addresses);
        layout.towardsHost(viewer)
                .ifPresent(lease -> layout.hostServices().stream()
                        .filter(service -> service.project().equals(viewer.project()))
                        .forEach(service -> addresses.put(
                                Values.fold(service.name()),
                                List.of(layout.network(lease.network()).gateway()))));
        addFrom(viewer, layout, false, addresses);
        viewer.links()
                .forEach((alias, service) ->
                        addresses.put(alias, addresses.getOrDefault(Values.fold(service), List.of())));
        StringBuilder text = new StringBuilder();
        addresses.forEach((name, all) -> all.forEach(
                address -> text.append(address).append(' ').append(name).append('\n')));
        return text.toString();
    }

    private static void addFrom(Member viewer, Layout layout, boolean ownProject, Map<String, List<String>> addresses) {
        for (Member.Lease own : viewer.leases()) {
            for (boolean running : List.of(true, false)) {
                Map<String, List<String>> found = new HashMap<>();
                layout.members().stream()
                        .filter(member ->
                                member.project().equals(viewer.project()) == ownProject && member.runs() == running)
                        .flatMap(member -> member.leaseIn(own.network()).stream())
                        .forEach(lease -> lease.names()
                                .forEach(name -> found.computeIfAbsent(name, _ -> new ArrayList<>())
                                        .add(lease.address())));
                Stream.ofNullable(ownProject ? layout.overlay() : null)
                        .filter(_ -> layout.network(own.network()).project() != null)
                        .flatMap(overlay -> overlay.in(own.network()).stream())
                        .filter(distant -> distant.ready() == running)
                        .forEach(distant -> distant.names()
                                .forEach(name -> found.computeIfAbsent(name, _ -> new ArrayList<>())
                                        .add(distant.address())));
                found.forEach(addresses::putIfAbsent);
            }
        }
    }
}
