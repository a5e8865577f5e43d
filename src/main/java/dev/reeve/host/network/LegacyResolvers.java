package dev.reeve.host.network;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.ListeningSocket;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Port;
import dev.reeve.base.value.Signal;
import dev.reeve.host.shim.MountStep;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.HelperProcesses;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Serves the runs that an earlier version started, which ask their gateway and have no {@link RunResolver}. A dnsmasq
 * answers each set of them that see the same names, until the last has ended.
 */
final class LegacyResolvers {
    /** Where it sees its directory, since it may not pass through Reeve's own. */
    private static final Path INSIDE = Path.of("/dev/shm");

    private static final String FILTER_IPV6 = "--filter-AAAA";
    private static final Signal RELOAD = Signal.parse("HUP");

    private final UserNamespace userNamespace;
    private final HelperProcesses helpers;
    private final Path directory;
    private final Map<ProcessId, String> loaded = new HashMap<>();
    private @Nullable Boolean filtersIpv6;

    LegacyResolvers(UserNamespace userNamespace, HelperProcesses helpers) {
        this.userNamespace = userNamespace;
        this.helpers = helpers;
        this.directory = userNamespace.facilities().home().state().resolve("helpers", "names");
    }

    /** One member for each, by the name of its helper. */
    static Map<String, NetworkMember> wanted(NetworkLayout layout) {
        Map<String, NetworkMember> wanted = new TreeMap<>();
        layout.running().stream()
                .filter(member -> member.resolver() != 0)
                .forEach(member -> wanted.put("names-" + member.resolver(), member));
        return wanted;
    }

    /** {@code holder} has the network that they are to be in, unless that is the host's. */
    void keep(NetworkLayout layout, UnreadyMembers unready, Optional<ProcessId> holder)
            throws IOException, InterruptedException {
        Map<String, NetworkMember> wanted = wanted(layout);
        Map<ProcessId, String> before = Map.copyOf(loaded);
        loaded.clear();
        for (Map.Entry<String, NetworkMember> each : wanted.entrySet()) {
            String names = new NameTable(each.getValue(), layout, unready).formatAsHosts();
            NameFiles.write(directory.resolve(each.getKey()), names);
            ProcessId resolver = helpers.keep(helper(each.getKey(), each.getValue(), layout, holder));
            if (!names.equals(before.get(resolver))) {
                resolver.signal(RELOAD.number());
            }
            loaded.put(resolver, names);
        }
        for (Path file : Directories.list(directory)) {
            if (!wanted.containsKey(file.getFileName().toString())) {
                Files.delete(file);
            }
        }
    }

    /** With it, a name with dots does not wait for an outside server to deny its IPv6 address. It came in dnsmasq 2.87. */
    private boolean filtersIpv6() throws IOException, InterruptedException {
        if (filtersIpv6 == null) {
            filtersIpv6 = userNamespace.plainly("dnsmasq", "--help").run().contains(FILTER_IPV6);
        }
        return filtersIpv6;
    }

    private HelperProcesses.Helper helper(
            String name, NetworkMember member, NetworkLayout layout, Optional<ProcessId> holder)
            throws IOException, InterruptedException {
        String address = layout.network(layout.towardsHost(member).orElseThrow().network())
                .gateway();
        List<String> arguments = new ArrayList<>(List.of(
                "--keep-in-foreground",
                "--conf-file=/dev/null",
                "--pid-file=",
                "--log-facility=-",
                "--user=root",
                "--group=",
                "--bind-interfaces",
                "--listen-address=" + address,
                "--port=" + member.resolver(),
                "--no-hosts",
                "--addn-hosts=" + INSIDE.resolve(name),
                "--domain-needed"));
        List<String> upstream = member.upstream().isEmpty() && holder.isPresent()
                ? List.of(RootlessNetwork.RESOLVER)
                : member.upstream();
        if (layout.wayOut(member).isEmpty()) {
            arguments.addAll(List.of("--no-resolv", "--local=/#/")); // or else names would be a way out
        } else if (!upstream.isEmpty()) {
            arguments.add("--no-resolv");
            upstream.forEach(server -> arguments.add("--server=" + server));
        }
        if (filtersIpv6()) {
            arguments.add(FILTER_IPV6);
        }
        List<String> command = userNamespace.tools().command("dnsmasq", arguments);
        ShimRequest place = new ShimRequest()
                .running(command, "/")
                .mounting(new MountStep(MountStep.Kind.BIND_READ_ONLY, directory.toString(), INSIDE))
                .powerless();
        if (holder.isPresent()) {
            UserNamespace.inNetworkOf(holder.get(), place);
        } else {
            place.as(RunResolver.NOBODY, RunResolver.NOBODY, List.of());
        }
        Port port = Port.parse(address + "::" + member.resolver() + "/udp");
        return new HelperProcesses.Helper(
                name, holder + " " + arguments, command, place, process -> ListeningSocket.hasUdp(process, port));
    }
}
