package dev.reeve.agent.routing;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.error.Objection;
import dev.reeve.base.value.ByteSize;
import dev.reeve.host.firewall.BlockedTraffic;
import dev.reeve.host.network.Forwarding;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.GatewaySpec;
import dev.reeve.manifest.spec.GatewaySpec.Helper;
import dev.reeve.manifest.spec.InstallSpec;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Checks what routes need from the machine. Each problem is reported as the cause, a semicolon and the fix. */
public record RoutingRequirements(UserNamespace userNamespace) {
    static final Path TUN = Path.of("/dev/net/tun");

    /** GitHub lists a digest for each asset of its releases. */
    private static final InstallSpec TUNNEL = new InstallSpec(
            new InstallSpec.Release("heiher/hev-socks5-tunnel", URI.create("https://api.github.com")),
            "2.15.0",
            Map.ofEntries(
                    Map.entry("amd64", "hev-socks5-tunnel-linux-x86_64"),
                    Map.entry("arm64", "hev-socks5-tunnel-linux-arm64"),
                    Map.entry("riscv64", "hev-socks5-tunnel-linux-riscv64")),
            new InstallSpec.Verification(Map.of(InstallSpec.ANY, InstallSpec.LISTED), null, null, null, null),
            null,
            Helper.HEV_SOCKS5_TUNNEL.program(),
            ByteSize.parse("64m"),
            null);

    public Optional<Objection> check() {
        if (UserNamespace.isRootless()) {
            return Optional.of(
                    new Objection("routes change the host's network, and the agent is not root", "run Reeve as root"));
        }
        return Stream.of("nft", "ip")
                .flatMap(tool -> userNamespace.tools().objectionTo(tool).stream())
                .findFirst()
                .or(() -> Optional.of(new Objection("there is no /dev/net/tun", "run `modprobe tun`"))
                        .filter(_ -> Files.notExists(TUN)));
    }

    public Optional<Objection> check(GatewaySpec gateway) {
        boolean needsRedsocks = gateway.helper() == Helper.REDSOCKS;
        boolean needsDhcp = gateway.vlan() != null && gateway.vlan().dhcp();
        return check().or(() -> needsRedsocks ? userNamespace.tools().objectionTo("redsocks") : Optional.empty())
                .or(() -> needsDhcp ? userNamespace.tools().objectionTo("dnsmasq") : Optional.empty());
    }

    /** Returns the default program: an installed one, preferably hev-socks5-tunnel, which is otherwise downloaded. */
    public Helper defaultHelper() {
        return !has(Helper.HEV_SOCKS5_TUNNEL) && has(Helper.REDSOCKS) ? Helper.REDSOCKS : Helper.HEV_SOCKS5_TUNNEL;
    }

    /** Fills in the gateway's program. If that has to be installed, the install is not pinned yet. */
    public GatewaySpec withHelper(GatewaySpec gateway) {
        Helper helper = requireNonNullElse(gateway.helper(), defaultHelper());
        boolean downloads = gateway.install() == null && helper != Helper.REDSOCKS && !has(helper);
        return gateway.with(helper, downloads ? TUNNEL : gateway.install());
    }

    private boolean has(Helper helper) {
        return userNamespace.tools().find(helper.program()).isPresent();
    }

    /** Returns warnings about what would keep devices from reaching their gateways, or from being blocked. */
    public List<Objection> warnings() throws IOException, InterruptedException {
        List<Objection> warnings = new ArrayList<>();
        if (!Forwarding.isHostRouter()) {
            warnings.add(new Objection(
                    "this host does not forward packets, so it is not a router yet", "set net.ipv4.ip_forward=1"));
        }
        String agent = userNamespace.capabilities().home().hash();
        String tunnels = RoutingNames.of(agent).tunnels() + "+";
        BlockedTraffic.predict(userNamespace).toGateways(tunnels).ifPresent(warnings::add);
        if (userNamespace.asAgentUser("nft", "list", "flowtables").run().contains("flowtable ")) {
            warnings.add(new Objection(
                    "connections that a flowtable has taken over bypass all rules, so existing ones may still go direct",
                    "turn flow offloading off"));
        }
        return warnings;
    }
}
