package dev.reeve.routing;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.install.Programs;
import dev.reeve.json.Json;
import dev.reeve.linux.Folders;
import dev.reeve.linux.Listener;
import dev.reeve.linux.ProcessId;
import dev.reeve.manifest.spec.Capability;
import dev.reeve.manifest.spec.Endpoint;
import dev.reeve.manifest.spec.Gateway;
import dev.reeve.manifest.spec.Install;
import dev.reeve.manifest.spec.Port;
import dev.reeve.manifest.spec.Subnet;
import dev.reeve.realm.Helpers;
import dev.reeve.realm.Realm;
import dev.reeve.runtime.shim.ShimRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The programs of one gateway, as they are to be run. Logins go by the environment, out of the sight of {@code ps}. */
record GatewayPrograms(Realm realm, Naming naming, Slot slot, Gateway gateway) {
    /** Between the ranges that systemd and {@code useradd} give out. */
    private static final int USER = 60_600;

    private static final String CONFIGURED = "exec \"$@\" /proc/self/fd/0 <<END\n$REEVE_CONFIG\nEND";
    private static final int MAX_DESCRIPTORS = 65_535;

    static String carrierName(Slot slot) {
        return "gateway-" + slot.index();
    }

    static String namesName(Slot slot) {
        return "gateway-" + slot.index() + "-dns";
    }

    static String dhcpName(Slot slot) {
        return "vlan-" + slot.index() + "-dhcp";
    }

    /** {@code proxy} has its address. {@code linkIndex} is another when the interface has been made anew. */
    Helpers.Helper carrier(Endpoint proxy, int linkIndex) throws IOException {
        boolean tunnelled = gateway.helper() == Gateway.Helper.HEV_SOCKS5_TUNNEL;
        List<String> program = !tunnelled
                ? realm.tools().command(Gateway.Helper.REDSOCKS.program(), "-c")
                : gateway.install() == null
                        ? realm.tools().command(Gateway.Helper.HEV_SOCKS5_TUNNEL.program())
                        : List.of(installed(gateway.install()).toString());
        String config = tunnelled ? tunnelConfig(proxy) : redsocksConfig(proxy);
        List<String> command = Stream.concat(
                        realm.tools().command("sh", "-c", CONFIGURED, "sh").stream(), program.stream())
                .toList();
        ShimRequest place = unprivileged(command, tunnelled ? tunnelCapabilities() : List.of())
                .with(Map.of("REEVE_CONFIG", config));
        return new Helpers.Helper(
                carrierName(slot),
                program + config + linkIndex,
                program,
                place,
                tunnelled ? this::holdsTunnel : _ -> isListening(Naming.REDSOCKS_PORT));
    }

    /** Without udev, only root may open the device. */
    private static List<String> tunnelCapabilities() throws IOException {
        return Files.getPosixFilePermissions(RoutingNeeds.TUN).contains(PosixFilePermission.OTHERS_WRITE)
                ? List.of("net_admin")
                : List.of("net_admin", "dac_override");
    }

    private Path installed(Install install) throws IOException {
        Programs programs = realm.facilities().programs();
        realm.facilities().home().letPass(programs.base());
        return programs.program(install);
    }

    private String tunnelConfig(Endpoint proxy) {
        return "tunnel: {name: " + naming.tunnel(slot) + "}\nmisc: {log-file: stderr, limit-nofile: " + MAX_DESCRIPTORS
                + "}\n" + "socks5: {address: " + proxy.host() + ", port: " + proxy.port() + ", udp: udp"
                + login(proxy, ", username: %s, password: %s") + "}";
    }

    private String redsocksConfig(Endpoint proxy) {
        return "base { log = stderr; log_info = off; daemon = off; redirector = iptables; }\n"
                + "redsocks { local_ip = " + naming.address(slot) + "; local_port = " + Naming.REDSOCKS_PORT
                + "; type = socks5;\n"
                + "ip = " + proxy.host() + "; port = " + proxy.port() + ";"
                + login(proxy, "\nlogin = %s;\npassword = %s;") + " }";
    }

    /** Both formats quote printable ASCII as JSON does. */
    @SuppressWarnings("AnnotateFormatMethod")
    private static String login(Endpoint proxy, String shape) {
        String[] parts = requireNonNullElse(proxy.login(), ":").split(":", 2);
        return proxy.login() == null ? "" : shape.formatted(Json.write(parts[0]), Json.write(parts[1]));
    }

    /** It changes its user by itself, since that one may not be able to reach Reeve's own programs. */
    Helpers.Helper names(Endpoint proxy) {
        List<String> command = realm.facilities()
                .nameRelay(List.of(
                        naming.address(slot),
                        Integer.toString(Naming.NAMES_PORT),
                        requireNonNull(proxy.host()),
                        Integer.toString(proxy.port()),
                        gateway.dns(),
                        Integer.toString(USER)));
        ShimRequest place = new ShimRequest()
                .running(command, "/")
                .with(Map.of("REEVE_LOGIN", requireNonNullElse(proxy.login(), "")));
        return new Helpers.Helper(
                namesName(slot), proxy + " " + gateway.dns(), command, place, _ -> isListening(Naming.NAMES_PORT));
    }

    /** It keeps no leases, and takes a device's word for the one that it has. */
    Helpers.Helper dhcp(int linkIndex) throws IOException {
        Subnet subnet = slot.vlanSubnet();
        List<String> command = realm.tools()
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
                        "--interface=" + naming.vlan(slot),
                        "--except-interface=lo",
                        "--leasefile-ro",
                        "--dhcp-authoritative",
                        "--quiet-dhcp",
                        "--dhcp-range=" + Subnet.address(subnet.first() + subnet.size() / 4) + ","
                                + Subnet.address(subnet.last() - 1) + ",12h",
                        "--dhcp-option=option:dns-server," + slot.vlanAddress());
        ShimRequest place = unprivileged(command, List.of("net_admin", "net_raw", "net_bind_service"));
        return new Helpers.Helper(
                dhcpName(slot),
                command + " " + linkIndex,
                command,
                place,
                process -> Listener.isBoundBy(process, Port.parse("67/udp")));
    }

    private static ShimRequest unprivileged(List<String> command, List<String> capabilities) {
        return new ShimRequest()
                .running(command, "/")
                .as(USER, USER, List.of())
                .keeping(capabilities.stream().map(Capability::parse).toList(), true);
    }

    private boolean isListening(int port) throws IOException {
        Port own = Port.parse(naming.address(slot) + "::" + port);
        return Listener.allOfTcp().stream().anyMatch(listener -> listener.port().equals(own));
    }

    private boolean holdsTunnel(ProcessId process) {
        try {
            for (Path file : Folders.list(Path.of("/proc/" + process.pid() + "/fdinfo"))) {
                if (Files.readAllLines(file).contains("iff:\t" + naming.tunnel(slot))) {
                    return true;
                }
            }
        } catch (IOException closedMeanwhile) {
            // It is asked again.
        }
        return false;
    }
}
