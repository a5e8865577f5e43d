package dev.reeve.agent.routing;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.ListeningSocket;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Port;
import dev.reeve.host.install.InstalledPrograms;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.HelperProcesses.Helper;
import dev.reeve.host.tool.HelperProcesses.Readiness;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.Capability;
import dev.reeve.manifest.spec.Endpoint;
import dev.reeve.manifest.spec.GatewaySpec;
import dev.reeve.manifest.spec.InstallSpec;
import dev.reeve.manifest.spec.Subnet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Builds the commands of one gateway's programs. Credentials go in the environment, hidden from {@code ps}. */
record GatewayPrograms(
        UserNamespace userNamespace, RoutingNames names, GatewayAllocation allocation, GatewaySpec gateway) {
    /** A user ID between the ranges that systemd and {@code useradd} allocate. */
    private static final int USER = 60_600;

    private static final String CONFIG_SCRIPT = "exec \"$@\" /proc/self/fd/0 <<END\n$REEVE_CONFIG\nEND";
    private static final int MAX_DESCRIPTORS = 65_535;

    static String forwarderName(GatewayAllocation allocation) {
        return "gateway-" + allocation.index();
    }

    static String dnsRelayName(GatewayAllocation allocation) {
        return "gateway-" + allocation.index() + "-dns";
    }

    static String dhcpName(GatewayAllocation allocation) {
        return "vlan-" + allocation.index() + "-dhcp";
    }

    /**
     * Returns the program that carries the traffic. {@code proxy} must have an address. {@code linkIndex} changes when
     * the interface is recreated, which restarts the program.
     */
    Helper forwarder(Endpoint proxy, int linkIndex) throws IOException {
        boolean tunnelled = gateway.helper() == GatewaySpec.Helper.HEV_SOCKS5_TUNNEL;
        List<String> program = !tunnelled
                ? userNamespace.tools().command(GatewaySpec.Helper.REDSOCKS.program(), "-c")
                : gateway.install() == null
                        ? userNamespace.tools().command(GatewaySpec.Helper.HEV_SOCKS5_TUNNEL.program())
                        : List.of(installed(gateway.install()).toString());
        String config = tunnelled ? tunnelConfig(proxy) : redsocksConfig(proxy);
        List<String> command = new ArrayList<>(userNamespace.tools().command("sh", "-c", CONFIG_SCRIPT, "sh"));
        command.addAll(program);
        ShimRequest request = unprivileged(command, tunnelled ? tunnelCapabilities() : List.of())
                .withEnvironment(Map.of("REEVE_CONFIG", config));
        Readiness ready = tunnelled ? this::holdsTunnel : _ -> isListening(RoutingNames.REDSOCKS_PORT);
        return new Helper(forwarderName(allocation), program + config + linkIndex, program, request, ready);
    }

    /** Without udev, only root may open the device. */
    private static List<String> tunnelCapabilities() throws IOException {
        return Files.getPosixFilePermissions(RoutingRequirements.TUN).contains(PosixFilePermission.OTHERS_WRITE)
                ? List.of("net_admin")
                : List.of("net_admin", "dac_override");
    }

    private Path installed(InstallSpec install) throws IOException {
        InstalledPrograms programs = userNamespace.capabilities().programs();
        userNamespace.capabilities().home().allowTraversal(programs.base());
        return programs.program(install);
    }

    private String tunnelConfig(Endpoint proxy) {
        return "tunnel: {name: " + names.tunnel(allocation) + "}\nmisc: {log-file: stderr, limit-nofile: "
                + MAX_DESCRIPTORS
                + "}\n" + "socks5: {address: " + proxy.host() + ", port: " + proxy.port() + ", udp: udp"
                + login(proxy, ", username: %s, password: %s") + "}";
    }

    private String redsocksConfig(Endpoint proxy) {
        return "base { log = stderr; log_info = off; daemon = off; redirector = iptables; }\n"
                + "redsocks { local_ip = " + names.address(allocation) + "; local_port = " + RoutingNames.REDSOCKS_PORT
                + "; type = socks5;\n"
                + "ip = " + proxy.host() + "; port = " + proxy.port() + ";"
                + login(proxy, "\nlogin = %s;\npassword = %s;") + " }";
    }

    /** Both formats quote printable ASCII as JSON does. */
    @SuppressWarnings("AnnotateFormatMethod")
    private static String login(Endpoint proxy, String format) {
        String[] parts = requireNonNullElse(proxy.login(), ":").split(":", 2);
        return proxy.login() == null ? "" : format.formatted(Json.write(parts[0]), Json.write(parts[1]));
    }

    /** Returns the DNS relay. It drops privileges itself, since its user may be unable to execute Reeve's programs. */
    Helper dnsRelay(Endpoint proxy) {
        HostCapabilities capabilities = userNamespace.capabilities();
        String address = names.address(allocation);
        String server = requireNonNull(proxy.host());
        List<String> command = capabilities.shimCommand(
                "names", address, RoutingNames.DNS_RELAY_PORT, server, proxy.port(), gateway.dns(), USER);
        ShimRequest request = new ShimRequest()
                .running(command, "/")
                .withEnvironment(Map.of("REEVE_LOGIN", requireNonNullElse(proxy.login(), "")));
        Readiness ready = _ -> isListening(RoutingNames.DNS_RELAY_PORT);
        return new Helper(dnsRelayName(allocation), proxy + " " + gateway.dns(), command, request, ready);
    }

    /** Returns the VLAN's DHCP server. It stores no leases, and accepts the lease that a device claims to have. */
    Helper dhcp(int linkIndex) throws IOException {
        Subnet subnet = allocation.vlanSubnet();
        List<String> command = userNamespace
                .tools()
                .command(
                        "dnsmasq",
                        "--keep-in-foreground",
                        "--conf-file=/dev/null",
                        "--pid-file=",
                        "--log-facility=-",
                        "--user=root",
                        "--group=",
                        "--port=0",
                        "--bind-interfaces",
                        "--interface=" + names.vlan(allocation),
                        "--except-interface=lo",
                        "--leasefile-ro",
                        "--dhcp-authoritative",
                        "--quiet-dhcp",
                        "--dhcp-range=" + Subnet.address(subnet.first() + subnet.size() / 4) + ","
                                + Subnet.address(subnet.last() - 1) + ",12h",
                        "--dhcp-option=option:dns-server," + allocation.vlanAddress());
        ShimRequest request = unprivileged(command, List.of("net_admin", "net_raw", "net_bind_service"));
        Readiness ready = process -> ListeningSocket.isBoundBy(process, Port.parse("67/udp"));
        return new Helper(dhcpName(allocation), command + " " + linkIndex, command, request, ready);
    }

    private static ShimRequest unprivileged(List<String> command, List<String> capabilities) {
        return new ShimRequest()
                .running(command, "/")
                .asUser(USER, USER, List.of())
                .withCapabilities(capabilities.stream().map(Capability::parse).toList(), true);
    }

    private boolean isListening(int port) throws IOException {
        Port own = Port.parse(names.address(allocation) + "::" + port);
        return ListeningSocket.allOfTcp().stream()
                .anyMatch(listener -> listener.port().equals(own));
    }

    private boolean holdsTunnel(ProcessId process) {
        try {
            for (Path file : Directories.list(Path.of("/proc/" + process.pid() + "/fdinfo"))) {
                if (Files.readAllLines(file).contains("iff:\t" + names.tunnel(allocation))) {
                    return true;
                }
            }
        } catch (IOException closedMeanwhile) {
            // The caller polls again.
        }
        return false;
    }
}
