package dev.reeve.routing;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.firewall.Obstacles;
import dev.reeve.manifest.spec.ByteSize;
import dev.reeve.manifest.spec.Gateway;
import dev.reeve.manifest.spec.Install;
import dev.reeve.network.Forwarding;
import dev.reeve.realm.Realm;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** What routes need of a machine. Each objection is its cause, a semicolon and its remedy. */
public record RoutingNeeds(Realm realm) {
    static final Path TUN = Path.of("/dev/net/tun");

    /** GitHub lists a digest for each asset of its releases. */
    private static final Install TUNNEL = new Install(
            new Install.Release("heiher/hev-socks5-tunnel", URI.create("https://api.github.com")),
            "2.15.0",
            Map.of(
                    "amd64",
                    "hev-socks5-tunnel-linux-x86_64",
                    "arm64",
                    "hev-socks5-tunnel-linux-arm64",
                    "riscv64",
                    "hev-socks5-tunnel-linux-riscv64"),
            new Install.Proof(Map.of(Install.ANY, Install.LISTED), null, null, null, null),
            null,
            Gateway.Helper.HEV_SOCKS5_TUNNEL.program(),
            ByteSize.parse("64m"),
            null);

    public Optional<String> objection() {
        if (Realm.isRootless()) {
            return Optional.of("routes change the host's network, and the agent is not root; run Reeve as root");
        }
        return Stream.of("nft", "ip")
                .flatMap(tool -> realm.tools().objectionTo(tool).stream())
                .findFirst()
                .or(() -> Optional.of("there is no /dev/net/tun; run `modprobe tun`")
                        .filter(_ -> Files.notExists(TUN)));
    }

    public Optional<String> objectionTo(Gateway gateway) {
        return objection()
                .or(() -> gateway.helper() == Gateway.Helper.REDSOCKS
                        ? realm.tools().objectionTo("redsocks")
                        : Optional.empty())
                .or(() -> gateway.vlan() != null && gateway.vlan().dhcp()
                        ? realm.tools().objectionTo("dnsmasq")
                        : Optional.empty());
    }

    /** The host's own, and hev-socks5-tunnel before redsocks. With neither, that is to be installed. */
    public Gateway.Helper usualHelper() {
        return !has(Gateway.Helper.HEV_SOCKS5_TUNNEL) && has(Gateway.Helper.REDSOCKS)
                ? Gateway.Helper.REDSOCKS
                : Gateway.Helper.HEV_SOCKS5_TUNNEL;
    }

    /** Its install, if it has one, is not pinned yet. */
    public Gateway withHelper(Gateway gateway) {
        Gateway.Helper helper = requireNonNullElse(gateway.helper(), usualHelper());
        return gateway.with(
                helper,
                gateway.install() != null
                        ? gateway.install()
                        : helper == Gateway.Helper.REDSOCKS || has(helper) ? null : TUNNEL);
    }

    private boolean has(Gateway.Helper helper) {
        return realm.tools().find(helper.program()).isPresent();
    }

    /** What would keep devices from their gateways, or from being blocked. */
    public List<String> cautions() throws IOException, InterruptedException {
        List<String> cautions = new ArrayList<>();
        if (!Forwarding.hostIsRouter()) {
            cautions.add("this host forwards no packets, so it is no router yet; set net.ipv4.ip_forward=1");
        }
        String agent = realm.facilities().home().hash();
        String tunnels = new Naming(agent.substring(agent.length() - 6)).tunnels() + "+";
        Obstacles.foresee(realm).toGateways(tunnels).ifPresent(cautions::add);
        if (realm.plainly("nft", "list", "flowtables").run().contains("flowtable ")) {
            cautions.add(
                    "connections that a flowtable has taken over pass no rule, so old ones may go on direct; turn flow offloading off");
        }
        return cautions;
    }
}
