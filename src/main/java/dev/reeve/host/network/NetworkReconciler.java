package dev.reeve.host.network;

import dev.reeve.base.json.Json;
import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.LocalAddresses;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Port;
import dev.reeve.host.tool.HelperProcesses;
import dev.reeve.host.tool.HostTool;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** Makes the host match a {@link NetworkLayout}. It looks at what is there each time, so it also mends and sweeps. */
final class NetworkReconciler {
    private final UserNamespace userNamespace;
    private final String prefix;
    private final HelperProcesses helpers;
    private final RootlessNetwork uplink;
    private final LegacyResolvers resolvers;
    private final NameFiles nameFiles;
    private final WireguardInterface mesh;
    private final RuleTables tables;
    private final Forwarding forwarding;
    private final HostAddresses hostAddresses;
    private final NetworkMonitor monitor;
    private volatile Optional<ProcessId> holder = Optional.empty();
    private final Set<String> switchedOn = new HashSet<>();
    private @Nullable NetworkLayout plumbed;
    private Set<String> datagrams = Set.of();

    /** {@code failures} are of single members, by name. */
    record Result(Optional<ProcessId> holder, Map<String, String> failures) {}

    /** {@code repair} asks for a pass, after another tool has changed something. */
    NetworkReconciler(UserNamespace userNamespace, String prefix, HelperProcesses helpers, Runnable repair) {
        this.userNamespace = userNamespace;
        this.prefix = prefix;
        this.helpers = helpers;
        this.uplink = new RootlessNetwork(userNamespace, helpers);
        this.resolvers = new LegacyResolvers(userNamespace, helpers);
        this.nameFiles = NameFiles.in(userNamespace.facilities().home());
        this.mesh = new WireguardInterface(userNamespace, helpers, Overlay.ownLink(prefix));
        this.tables = new RuleTables(
                helpers, userNamespace.facilities().home().state().resolve("helpers"), NetworkRuleset.table(prefix));
        this.forwarding = new Forwarding(
                ForwardingSysctls.OF_HOST, () -> tables.anotherAgentHas(namespace(), ForwardingGuard.CHAIN));
        this.hostAddresses = new HostAddresses(userNamespace);
        this.monitor = new NetworkMonitor(
                NetworkRuleset.table(prefix),
                this::hasRules,
                () -> forwarding.isUnchanged() && hostAddresses.areUnchanged(),
                repair);
    }

    /** What is amiss although the last pass succeeded. */
    Optional<String> trouble() {
        return tables.trouble();
    }

    /**
     * One pass.
     *
     * @param wasBare whether the host is known to have nothing of this agent's
     * @param inDoubt whether to check that the rules which it last set are still there
     */
    Result apply(NetworkLayout layout, UnreadyMembers unready, boolean wasBare, boolean inDoubt)
            throws IOException, InterruptedException {
        boolean needsUplink =
                UserNamespace.isRootless() && !layout.liveBridges().isEmpty();
        Set<String> wanted = new HashSet<>(LegacyResolvers.wanted(layout).keySet());
        wanted.addAll(needsUplink ? RootlessNetwork.HELPERS : Set.of());
        layout.ownOverlay().ifPresent(_ -> wanted.add(WireguardInterface.HELPER));
        helpers.endIf(name -> !wanted.contains(name) && !tables.isHelper(name) && !OwnedInputCopies.isHelper(name));
        Optional<ProcessId> current = needsUplink ? Optional.of(uplink.keep()) : Optional.empty();
        if (wasBare || !current.equals(holder) || (inDoubt && !hasRules())) {
            holder = current;
            tables.invalidate();
        }
        NetworkLayout before = wasBare || inDoubt || !tables.areKnown() ? null : plumbed;
        plumbed = null;
        if (UserNamespace.isRootless() && !needsUplink) {
            tables.abandon();
            nameFiles.update(layout, unready);
            resolvers.keep(layout, unready, holder);
        } else {
            boolean onlyNewLinks = before != null
                    && before.liveBridges().equals(layout.liveBridges())
                    && linksOf(layout).containsAll(linksOf(before));
            List<JsonNode> links = wasBare || onlyNewLinks ? List.of() : ownLinks();
            removeLinks(layout, links);
            String chains =
                    new NetworkRuleset(layout, unready, prefix, UserNamespace.isRootless(), beyondUplink(unready))
                                    .chains()
                            + new MicrovmFilter(layout, hostAddresses.readFor(layout)).chains();
            Forwarding.Rules rulesAndLinks = guard -> {
                BackgroundTasks.Step setRules = () -> tables.set(namespace(), chains + guard);
                if (inDoubt) {
                    setRules.run(); // before any member is put back on its bridge
                }
                // Together, since nft mostly waits for the kernel. A new bridge gets no member before this returns.
                BackgroundTasks.together(setRules, () -> {
                    if (!onlyNewLinks) {
                        addLinks(layout, links);
                    }
                    nameFiles.update(layout, unready);
                    resolvers.keep(layout, unready, holder);
                });
            };
            if (UserNamespace.isRootless()) {
                rulesAndLinks.set("");
            } else {
                forwarding.keep(Forwarding.isNeededBy(layout), rulesAndLinks);
            }
            mesh.keep(layout.ownOverlay(), inDoubt); // after the rules that guard it
            forgetDatagrams(layout);
        }
        plumbed = layout;
        watch(layout);
        return new Result(holder, needsUplink ? uplink.publish(layout) : Map.of());
    }

    /** The real host's IPv4 addresses, where a plain user's rules need them. */
    private static List<String> beyondUplink(UnreadyMembers unready) throws IOException {
        return !UserNamespace.isRootless() || unready.neverHealthy().isEmpty()
                ? List.of()
                : LocalAddresses.ofHost().stream()
                        .filter(address -> !address.contains(":"))
                        .toList();
    }

    private void watch(NetworkLayout layout) {
        if (layout.liveBridges().isEmpty() && !MicrovmFilter.isNeededBy(layout)) {
            monitor.end();
        } else {
            monitor.watch(
                    namespace(),
                    layout.liveBridges().stream()
                            .map(network -> NetworkRuleset.bridge(prefix, network))
                            .toList());
        }
    }

    private boolean hasRules() throws IOException, InterruptedException {
        NetworkNamespace namespace = namespace();
        return (!UserNamespace.isRootless() || namespace.holder().isPresent()) && tables.isIntact(namespace);
    }

    private List<JsonNode> ownLinks() throws IOException, InterruptedException {
        return Json.read(tool("ip", "-json", "address", "show").run(), JsonNode.class)
                .valueStream()
                .filter(link -> nameOf(link).startsWith(prefix))
                .toList();
    }

    /** A run's link goes with its namespace, but sockets that linger can keep that, and its address, for minutes. */
    private void removeLinks(NetworkLayout layout, List<JsonNode> links) throws IOException, InterruptedException {
        Set<String> wanted = linksOf(layout);
        List<String> unwanted = links.stream()
                .map(NetworkReconciler::nameOf)
                .filter(name -> !wanted.contains(name))
                .toList();
        try {
            batch(unwanted.stream().map(name -> "link delete " + name).toList());
        } catch (IOException failure) {
            if (ownLinks().stream().map(NetworkReconciler::nameOf).anyMatch(unwanted::contains)) {
                throw failure;
            }
        }
    }

    private Set<String> linksOf(NetworkLayout layout) {
        Set<String> links = new HashSet<>();
        layout.running().forEach(member -> member.leases().forEach(lease -> links.add(lease.link())));
        layout.liveBridges().forEach(network -> links.add(NetworkRuleset.bridge(prefix, network)));
        layout.ownOverlay().ifPresent(overlay -> links.add(overlay.link(prefix)));
        return links;
    }

    private void addLinks(NetworkLayout layout, List<JsonNode> links) throws IOException, InterruptedException {
        Map<String, JsonNode> present =
                links.stream().collect(Collectors.toMap(NetworkReconciler::nameOf, link -> link));
        for (BridgeNetwork network : layout.liveBridges()) {
            String bridge = NetworkRuleset.bridge(prefix, network);
            JsonNode found = present.get(bridge);
            if (found == null
                    || !isUp(found)
                    || !found.findValuesAsString("local").equals(List.of(network.gateway()))) {
                switchedOn.remove(bridge);
                raise(network, bridge, found != null);
                // It may have been deleted under its members.
                batch(layout.running().stream()
                        .flatMap(member -> member.leaseIn(network.name()).stream())
                        .filter(lease -> present.containsKey(lease.link()))
                        .map(lease -> "link set " + lease.link() + " master " + bridge)
                        .toList());
            }
            if (!switchedOn.contains(bridge)) {
                switchOn(bridge);
            }
        }
    }

    /** Without a MAC address of its own, it would take its members' in turn. */
    private void raise(BridgeNetwork network, String bridge, boolean exists) throws IOException, InterruptedException {
        batch(List.of(
                exists
                        ? "address flush dev " + bridge
                        : "link add " + bridge + " mtu " + network.mtu() + " address "
                                + NetworkAttachment.mac(network.gateway()) + " type bridge",
                "address add " + network.gateway() + "/" + network.subnet().bits() + " dev " + bridge,
                "link set " + bridge + " up"));
    }

    private void switchOn(String bridge) throws IOException, InterruptedException {
        List<String> switches = new ArrayList<>(List.of("/proc/sys/net/ipv4/conf/" + bridge + "/route_localnet"));
        if (CurrentProcess.hasIpv6()) {
            switches.add("/proc/sys/net/ipv6/conf/" + bridge + "/disable_ipv6");
        }
        if (holder.isPresent()) {
            switches.add("/proc/sys/net/ipv4/ip_forward"); // of the user's own namespace, which has nothing else
            tool("tee", switches.toArray(String[]::new)).run("1");
        } else {
            for (String file : switches) {
                Files.writeString(Path.of(file), "1");
            }
        }
        switchedOn.add(bridge);
    }

    /** Flows to the runs that an earlier agent published are left alone. */
    void recover(NetworkLayout stored) {
        datagrams = datagramsOf(stored);
    }

    private static Set<String> datagramsOf(NetworkLayout layout) {
        Set<String> published = new HashSet<>();
        for (NetworkMember member : layout.running()) {
            member.forwards().stream()
                    .filter(forward -> forward.declared().protocol() == Port.Protocol.UDP
                            && forward.published().first()
                                    == forward.published().last())
                    .forEach(forward -> published.add(forward.published().first() + " " + member.run()));
        }
        return published;
    }

    /** A sender that never pauses would go on to where the kernel first sent it. */
    private void forgetDatagrams(NetworkLayout layout) throws IOException, InterruptedException {
        Set<String> now = datagramsOf(layout);
        Set<String> before = datagrams;
        datagrams = now;
        List<String> changed = Stream.concat(before.stream(), now.stream())
                .filter(entry -> before.contains(entry) != now.contains(entry))
                .map(entry -> entry.split(" ", 2)[0])
                .distinct()
                .toList();
        for (String port : userNamespace.tools().find("conntrack").isPresent() ? changed : List.<String>of()) {
            // It exits 1 when there was nothing to forget.
            tool("conntrack", "--delete", "--proto", "udp", "--orig-port-dst", port)
                    .run(
                            InputStream.nullInputStream(),
                            OutputStream.nullOutputStream(),
                            OutputStream.nullOutputStream());
        }
    }

    private void batch(List<String> commands) throws IOException, InterruptedException {
        if (!commands.isEmpty()) {
            tool("ip", "-force", "-batch", "-").run(String.join("\n", commands) + "\n");
        }
    }

    private HostTool tool(String name, String... arguments) throws IOException {
        return namespace().tool(name, arguments);
    }

    private NetworkNamespace namespace() {
        return new NetworkNamespace(userNamespace, holder);
    }

    private static boolean isUp(JsonNode link) {
        return link.path("flags")
                .valueStream()
                .anyMatch(flag -> flag.asString("").equals("UP"));
    }

    private static String nameOf(JsonNode link) {
        return link.path("ifname").asString("");
    }
}
