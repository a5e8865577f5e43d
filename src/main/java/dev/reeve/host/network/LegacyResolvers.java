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
 * Serves DNS to runs that an earlier release started. They query their gateway, and have no {@link RunResolver}. One
 * dnsmasq serves each group of runs that see the same names, until the last of them ends.
 */
final class LegacyResolvers {
    /** Where dnsmasq sees its directory. Its user may not traverse Reeve's state directory. */
    private static final Path MOUNT_POINT = Path.of("/dev/shm");

    private static final String FILTER_IPV6 = "--filter-AAAA";
    private static final Signal RELOAD = Signal.parse("HUP");

    private final UserNamespace userNamespace;
    private final HelperProcesses helpers;
    private final Path directory;
    private final Map<ProcessId, String> loaded = new HashMap<>();
    private @Nullable Boolean filtersIpv6;

    LegacyResolvers(UserNamespace userNamespace, HelperProcesses helpers, Path directory) {
        this.userNamespace = userNamespace;
        this.helpers = helpers;
        this.directory = directory;
    }

    /** Returns one member for each dnsmasq that should run, by the name of the helper process. */
    static Map<String, NetworkMember> wanted(NetworkLayout layout) {
        Map<String, NetworkMember> wanted = new TreeMap<>();
        layout.running().stream()
                .filter(member -> member.resolver() != 0)
                .forEach(member -> wanted.put("names-" + member.resolver(), member));
        return wanted;
    }

    /** {@code holder} keeps the network namespace in which they run, and is empty for the host's. */
    void reconcile(NetworkLayout layout, UnreadyMembers unready, Optional<ProcessId> holder)
            throws IOException, InterruptedException {
        Map<String, NetworkMember> wanted = wanted(layout);
        Map<ProcessId, String> before = Map.copyOf(loaded);
        loaded.clear();
        for (Map.Entry<String, NetworkMember> each : wanted.entrySet()) {
            String names = new NameTable(each.getValue(), layout, unready).formatAsHosts();
            NameFiles.write(directory.resolve(each.getKey()), names);
            ProcessId resolver = helpers.ensureRunning(helper(each.getKey(), each.getValue(), layout, holder));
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

    /** The option came in dnsmasq 2.87. With it, a dotted name does not wait for an upstream AAAA lookup. */
    private boolean filtersIpv6() throws IOException, InterruptedException {
        if (filtersIpv6 == null) {
            filtersIpv6 = userNamespace.asAgentUser("dnsmasq", "--help").run().contains(FILTER_IPV6);
        }
        return filtersIpv6;
    }

    private HelperProcesses.Helper helper(
            String name, NetworkMember member, NetworkLayout layout, Optional<ProcessId> holder)
            throws IOException, InterruptedException {
        String address = layout.hostGateway(member).orElseThrow();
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
                "--addn-hosts=" + MOUNT_POINT.resolve(name),
                "--domain-needed"));
        List<String> upstream = member.upstream().isEmpty() && holder.isPresent()
                ? List.of(SlirpAddresses.RESOLVER)
                : member.upstream();
        if (layout.outboundLease(member).isEmpty()) {
            arguments.addAll(List.of("--no-resolv", "--local=/#/")); // or it could leak data through DNS
        } else if (!upstream.isEmpty()) {
            arguments.add("--no-resolv");
            upstream.forEach(server -> arguments.add("--server=" + server));
        }
        if (filtersIpv6()) {
            arguments.add(FILTER_IPV6);
        }
        List<String> command = userNamespace.tools().command("dnsmasq", arguments);
        ShimRequest request = new ShimRequest()
                .running(command, "/")
                .mounting(new MountStep(MountStep.Kind.BIND_READ_ONLY, directory.toString(), MOUNT_POINT))
                .withoutPrivileges();
        if (holder.isPresent()) {
            UserNamespace.inNetworkOf(holder.get(), request);
        } else {
            request.asUser(RunResolver.NOBODY, RunResolver.NOBODY, List.of());
        }
        Port port = Port.parse(address + "::" + member.resolver() + "/udp");
        return new HelperProcesses.Helper(
                name, holder + " " + arguments, command, request, process -> ListeningSocket.hasUdp(process, port));
    }
}
