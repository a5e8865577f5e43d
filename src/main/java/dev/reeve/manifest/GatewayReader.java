package dev.reeve.manifest;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.Device;
import dev.reeve.manifest.spec.Endpoint;
import dev.reeve.manifest.spec.GatewaySpec;
import dev.reeve.manifest.spec.InstallSpec;
import dev.reeve.manifest.spec.NetworkSpec;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Subnet;
import dev.reeve.manifest.text.YamlNode;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a service's {@code gateway}. */
record GatewayReader(ManifestSources sources, ManifestHost host, SecretsReader secrets) {
    private static final int MAX_VLAN_ID = 4094;
    private static final int MOST_VLAN_BITS = 29;

    /** With a probe of its SOCKS5 port, if the service is a gateway and has no health check. */
    static YamlNode.Mapping probed(YamlNode.Mapping service) {
        if (service.get("healthcheck") != null
                || !(service.at("gateway", "socks5") instanceof YamlNode.Scalar socks5)
                || !isEndpoint(socks5.text())) {
            return service;
        }
        YamlNode pause = new YamlNode.Scalar("5s", socks5.position());
        return service.with(
                "healthcheck",
                YamlNode.Mapping.empty(socks5.position())
                        .with("socks5", socks5)
                        .with("interval", pause)
                        .with("timeout", pause));
    }

    private static boolean isEndpoint(String text) {
        try {
            Endpoint _ = endpoint(text);
            return true;
        } catch (InvalidValueException reportedOnce) {
            return false;
        }
    }

    GatewaySpec read(YamlField field, ServiceSpec spec) {
        YamlFields fields = field.fields();
        Endpoint socks5 = fields.require("socks5", GatewayReader::endpoint).orElse(new Endpoint(null, 1, null));
        Optional<GatewaySpec.Helper> helper = fields.get("helper", GatewayReader::helper);
        Optional<InstallSpec> install = fields.field("install").map(this::install);
        if (install.isPresent() && helper.equals(Optional.of(GatewaySpec.Helper.REDSOCKS))) {
            fields.refuse("install", "This is for hev-socks5-tunnel. redsocks is the host's own.");
        }
        GatewaySpec gateway = new GatewaySpec(
                spec.name(),
                networkOf(field, spec),
                socks5.host() != null ? socks5 : new Endpoint(spec.bindIp(), socks5.port(), socks5.login()),
                fields.get("dns", NetworksReader::address).orElse(GatewaySpec.DEFAULT_DNS),
                helper.or(() -> install.map(_ -> GatewaySpec.Helper.HEV_SOCKS5_TUNNEL))
                        .orElse(null),
                install.orElse(null),
                fields.field("vlan").map(vlan -> vlan(vlan.fields())).orElse(null));
        fields.rejectUnknown();
        if (spec.policy().replicas() > 1) {
            field.error("A gateway has one replica.");
        }
        if (spec.bindIp() != null && spec.bindIp().contains(":")) {
            field.error("A gateway is reached over IPv4, and bind_ip is not.");
        }
        return gateway;
    }

    private InstallSpec install(YamlField field) {
        YamlFields fields = field.fields();
        fields.refuse("token_secret", "A gateway's helper is downloaded without a token.");
        return new InstallReader(fields, sources, host, true)
                .read(new CommandLine.Exec(List.of(GatewaySpec.Helper.HEV_SOCKS5_TUNNEL.program())), secrets);
    }

    private static @Nullable String networkOf(YamlField field, ServiceSpec spec) {
        if (spec.inHostNetwork()) {
            return null;
        }
        if (!spec.usesImage() || spec.requireContainer().networking().mode() == Networking.Mode.NONE) {
            field.error("The service has no network, so nothing can go through it.");
            return null;
        }
        return requireNonNullElse(spec.requireContainer().networking().sharedWith(), spec.name());
    }

    private static GatewaySpec.Vlan vlan(YamlFields fields) {
        GatewaySpec.Vlan vlan = new GatewaySpec.Vlan(
                fields.require("parent", text -> NetworkSpec.device(text.strip()))
                        .orElse(""),
                fields.get("id", text -> Values.integer(text, 1, MAX_VLAN_ID)).orElse(0),
                fields.get("subnet", GatewayReader::subnet).orElse(null),
                fields.get("dhcp", Values::bool).orElse(true));
        fields.rejectUnknown();
        return vlan;
    }

    private static Subnet subnet(String text) {
        if (Device.parse(text) instanceof Device.Addresses(Subnet subnet) && subnet.bits() <= MOST_VLAN_BITS) {
            return subnet;
        }
        throw new InvalidValueException(Values.quote(text) + " is not a subnet like 192.168.30.0/24.");
    }

    private static GatewaySpec.Helper helper(String text) {
        List<String> programs = Stream.of(GatewaySpec.Helper.values())
                .map(GatewaySpec.Helper::program)
                .toList();
        return Values.keyword(Values.keyword(text, programs).replace('-', '_'), GatewaySpec.Helper.class);
    }

    private static Endpoint endpoint(String text) {
        Endpoint endpoint = Endpoint.parse(text);
        if (endpoint.login() != null && !endpoint.login().matches("[ -9;-~]{1,255}:[ -~]{1,255}")) {
            throw new InvalidValueException("A user and a password are each 1 to 255 characters of printable ASCII.");
        }
        String host = endpoint.host();
        return new Endpoint(
                host == null ? null : host.equals("localhost") ? "127.0.0.1" : NetworksReader.address(host),
                endpoint.port(),
                endpoint.login());
    }
}
