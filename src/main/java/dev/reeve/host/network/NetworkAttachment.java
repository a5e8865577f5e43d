package dev.reeve.host.network;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.ToolFinder;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.Networking;
import java.io.IOException;
import java.net.Inet4Address;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;

/**
 * The commands and settings that connect one run to its networks.
 *
 * @param holder the process that keeps a rootless agent's network namespace; empty for the host's
 * @param linkCommands arguments for the {@code ip} commands that create its links, in the agent's namespace
 * @param linkSetup an {@code ip} batch that names and configures its links, in the run's namespace
 * @param defaultGateway the next hop of its default route
 * @param hostAddress the address at which it reaches the host
 * @param resolver empty if it has no links
 */
public record NetworkAttachment(
        Optional<ProcessId> holder,
        List<List<String>> linkCommands,
        String linkSetup,
        List<Link> links,
        Optional<String> defaultGateway,
        String hostAddress,
        String resolvConf,
        Optional<RunResolver> resolver) {
    /** {@code bits} is the subnet's prefix length. {@code filter} has the rules for what a guest sends on the link. */
    public record Link(String device, String mac, String address, int bits, int mtu, List<String> filter) {}

    /** Returns the attachment of a run that uses the host's network, or no network. */
    public static NetworkAttachment none(Networking.Dns dns) {
        return new NetworkAttachment(
                Optional.empty(),
                List.of(),
                "",
                List.of(),
                Optional.empty(),
                "127.0.0.1",
                ResolvConf.read().overriddenBy(dns).format(),
                Optional.empty());
    }

    static NetworkAttachment of(
            NetworkMember member,
            Networking networking,
            NetworkLayout layout,
            String prefix,
            Optional<ProcessId> holder,
            RunResolver resolver) {
        List<List<String>> linkCommands = new ArrayList<>();
        StringBuilder linkSetup = new StringBuilder();
        List<Link> links = new ArrayList<>();
        for (int i = 0; i < member.leases().size(); i++) {
            NetworkMember.Lease lease = member.leases().get(i);
            BridgeNetwork network = layout.network(lease);
            String device = "eth" + i;
            String declared = member.service().isEmpty()
                    ? null
                    : networking.memberships().get(i).mac();
            String mac = requireNonNullElse(declared, mac(lease.address()));
            String placement = " address " + mac + " netns " + ShimRequest.PID;
            if (network.hasBridge()) {
                String bridge = network.bridge(prefix);
                linkCommands.add(words("link add " + lease.link() + " up mtu " + network.mtu() + " master " + bridge
                        + " type veth peer name " + device + " mtu " + network.mtu() + placement));
                if (CurrentProcess.hasIpv6()) {
                    // With any IPv6 address, glibc sorts a name's IPv4 addresses and always picks the same replica.
                    linkSetup.append("link set " + device + " addrgenmode none\n");
                }
                if (!member.forwards().isEmpty()) {
                    // If a client has already tried to connect, the host would repeat ARP only after a second.
                    linkCommands.add(words(
                            "neighbour replace " + lease.address() + " lladdr " + mac + " nud stale dev " + bridge));
                    // Hairpin mode lets the run reach its own published ports.
                    linkCommands.add(words("link set " + lease.link() + " type bridge_slave hairpin on"));
                }
            } else {
                linkCommands.add(words("link add link " + network.spec().parent() + " name " + lease.link() + placement
                        + " type macvlan mode bridge"));
                linkSetup.append("link set " + lease.link() + " name " + device
                        + (network.spec().mtu() == 0 ? "" : " mtu " + network.mtu()) + "\n");
            }
            List<String> filter = network.hasBridge() ? List.of() : MicrovmFilter.forMacvlan(networking.allowed());
            links.add(new Link(device, mac, lease.address(), network.subnet().bits(), network.mtu(), filter));
        }
        Optional<String> gateway =
                layout.outboundLease(member).map(layout::network).map(BridgeNetwork::gateway);
        NetworkMember.Lease toHost =
                layout.hostLease(member).orElse(member.leases().getFirst());
        String host = layout.network(toHost).gateway();
        String resolvConf = resolver.resolvConf(networking.dns());
        return new NetworkAttachment(
                holder, linkCommands, linkSetup.toString(), links, gateway, host, resolvConf, Optional.of(resolver));
    }

    /** Returns the {@code ip} batch that sets the addresses and the default route in the run's namespace. */
    public String ipBatch() {
        StringBuilder batch = new StringBuilder(linkSetup);
        for (Link link : links) {
            batch.append(
                    "address add " + link.address() + "/" + link.bits() + " broadcast + dev " + link.device() + "\n");
            batch.append("link set " + link.device() + " up\n");
        }
        defaultGateway.ifPresent(address -> batch.append("route add default via " + address + "\n"));
        return batch.toString();
    }

    /** Makes the shim create the run's namespace and links, and run {@code batch} in that namespace. */
    public void addTo(ShimRequest request, UserNamespace userNamespace, Path batch) throws IOException {
        holder.ifPresent(process -> UserNamespace.inNetworkOf(process, request));
        ToolFinder tools = userNamespace.tools();
        for (List<String> arguments : linkCommands) {
            request.withSetupCommand(ShimRequest.SetupStage.OUTSIDE, tools.command("ip", arguments));
        }
        request.inNew(ShimRequest.Namespace.NETWORK)
                .withSetupCommand(ShimRequest.SetupStage.INSIDE, tools.command("ip", "-batch", batch.toString()));
    }

    /** Derives a MAC address from an IP address, so that neighbours' ARP entries stay valid across runs. */
    static String mac(String address) {
        byte[] bytes = Inet4Address.ofLiteral(address).getAddress();
        return "02:52:" + HexFormat.ofDelimiter(":").formatHex(bytes);
    }

    private static List<String> words(String command) {
        return List.of(command.split(" ", -1));
    }
}
