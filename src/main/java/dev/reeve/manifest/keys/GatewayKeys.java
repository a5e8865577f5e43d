package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.BOOLEAN;
import static dev.reeve.manifest.schema.ValueType.integer;
import static dev.reeve.manifest.schema.ValueType.keyword;
import static dev.reeve.manifest.schema.ValueType.mapping;
import static dev.reeve.manifest.schema.ValueType.text;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.spec.Device;
import dev.reeve.manifest.spec.Endpoint;
import dev.reeve.manifest.spec.GatewaySpec;
import dev.reeve.manifest.spec.GatewaySpec.Helper;
import dev.reeve.manifest.spec.InstallSpec;
import dev.reeve.manifest.spec.NetworkSpec;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.RuntimeSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Subnet;
import dev.reeve.manifest.text.YamlNode;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A service's {@code gateway}. It is stored with the project's routes, not in the service's spec. */
public final class GatewayKeys {
    private static final int MAX_VLAN_ID = 4094;
    private static final int MAX_VLAN_PREFIX = 29;
    private static final ValueType<Helper> HELPER_NAME = keyword(Helper.class, Helper::program);
    private static final ValueType<Endpoint> PROXY = text(GatewayKeys::parseEndpoint);

    private static final KeySet<GatewaySpec.Vlan> VLAN_KEYS = new KeySet<>("vlan");
    private static final Key<String> PARENT = VLAN_KEYS
            .field("parent", text(text -> NetworkSpec.device(text.strip())), "The host's interface.")
            .prints(GatewaySpec.Vlan::parent);
    private static final Key<Integer> ID = VLAN_KEYS
            .field("id", integer(1, MAX_VLAN_ID), "The VLAN's tag, from 1 to 4094.")
            .prints(vlan -> vlan.id() == 0 ? null : vlan.id());
    private static final Key<Subnet> SUBNET = VLAN_KEYS
            .field("subnet", text(GatewayKeys::parseSubnet), "The VLAN's addresses, such as 192.168.30.0/24.")
            .prints(GatewaySpec.Vlan::subnet);
    private static final Key<Boolean> DHCP = VLAN_KEYS
            .field("dhcp", BOOLEAN, "Whether Reeve assigns addresses to devices. Default: true.")
            .prints(GatewaySpec.Vlan::dhcp);

    private static final KeySet<GatewaySpec> OPTION_KEYS = new KeySet<>("gateway");
    private static final Key<Endpoint> SOCKS5 = OPTION_KEYS
            .field("socks5", PROXY, "The service's SOCKS5 proxy: [USER:PASSWORD@][HOST:]PORT.")
            .prints(GatewaySpec::socks5);
    private static final Key<String> DNS = OPTION_KEYS
            .field("dns", text(NetworkKeys::parseAddress), "The DNS server that is queried through the proxy.")
            .prints(GatewaySpec::dns);
    private static final Key<Helper> HELPER = OPTION_KEYS
            .field("helper", HELPER_NAME, "The program that carries the devices' traffic to the proxy.")
            .prints(gateway ->
                    gateway.helper() == null ? null : gateway.helper().program());
    private static final Key<InstallSpec> INSTALL = OPTION_KEYS
            .field("install", mapping(InstallKeys.OPTION_KEYS, GatewayKeys::install), "Downloads hev-socks5-tunnel.")
            .prints(gateway -> InstallKeys.OPTION_KEYS.print(gateway.install()));
    private static final Key<GatewaySpec.Vlan> VLAN = OPTION_KEYS
            .field("vlan", mapping(VLAN_KEYS, GatewayKeys::vlan), "A network whose devices all go through the gateway.")
            .prints(gateway -> VLAN_KEYS.print(gateway.vlan()));

    static final KeySet<GatewaySpec> KEYS = new KeySet<>("service");
    static final Key<Section> GATEWAY = KEYS.key("gateway", mapping(OPTION_KEYS, Optional::of))
            .doc("Lets routes send devices' traffic through the service.")
            .neverRestarts()
            .prints(OPTION_KEYS::print);

    private GatewayKeys() {}

    /** Adds a probe of the SOCKS5 port to a gateway that has no health check. */
    public static YamlNode.Mapping withDefaultHealthCheck(YamlNode.Mapping service) {
        if (service.get(HealthCheckKeys.HEALTHCHECK.name()) != null
                || !(service.at(GATEWAY.name(), SOCKS5.name()) instanceof YamlNode.Scalar socks5)
                || !isEndpoint(socks5.text())) {
            return service;
        }
        YamlNode pause = new YamlNode.Scalar("5s", socks5.position());
        YamlNode check = YamlNode.Mapping.empty(socks5.position())
                .with(ProbeKeys.SOCKS5.name(), socks5)
                .with(HealthCheckKeys.INTERVAL.name(), pause)
                .with(HealthCheckKeys.TIMEOUT.name(), pause);
        return service.with(HealthCheckKeys.HEALTHCHECK.name(), check);
    }

    static @Nullable GatewaySpec subjectOf(ServiceKeys.Printed service) {
        return service.project().routing().gateways().stream()
                .filter(gateway -> gateway.service().equals(service.spec().name()))
                .findFirst()
                .orElse(null);
    }

    static GatewaySpec read(Section gateway, ServiceSpec spec) {
        Endpoint socks5 = gateway.require(SOCKS5).orElse(new Endpoint(null, 1, null));
        InstallSpec install = gateway.orNull(INSTALL);
        if (install != null && gateway.is(HELPER, Helper.REDSOCKS)) {
            gateway.refuse(INSTALL, "This is for hev-socks5-tunnel. redsocks must be installed on the host.");
        }
        String owner = networkOwner(gateway, spec);
        String dns = gateway.get(DNS).orElse(GatewaySpec.DEFAULT_DNS);
        Helper helper = gateway.get(HELPER).orElse(install == null ? null : Helper.HEV_SOCKS5_TUNNEL);
        GatewaySpec.Vlan vlan = gateway.orNull(VLAN);
        if (spec.policy().replicas() > 1) {
            gateway.error("A gateway has one replica.");
        }
        if (spec.bindIp() != null && spec.bindIp().contains(":")) {
            gateway.error("A gateway is reached over IPv4, but bind_ip is an IPv6 address.");
        }
        return new GatewaySpec(spec.name(), owner, socks5.orHost(spec.bindIp()), dns, helper, install, vlan);
    }

    /** Routes apply even if their gateway is not selected, so its signing key is always needed. */
    private static Optional<InstallSpec> install(Section install) {
        install.refuse(InstallKeys.TOKEN_SECRET, "A gateway's helper is downloaded without a token.");
        return Optional.of(InstallKeys.read(
                install.withContext(install.context().asSelected()), Helper.HEV_SOCKS5_TUNNEL.program()));
    }

    private static @Nullable String networkOwner(Section gateway, ServiceSpec spec) {
        if (spec.inHostNetwork()) {
            return null;
        }
        if (spec.runtime() instanceof RuntimeSpec.FromImage image
                && image.container().networking().mode() != Networking.Mode.NONE) {
            return requireNonNullElse(image.container().networking().sharedWith(), spec.name());
        }
        gateway.error("The service has no network, so nothing can go through it.");
        return null;
    }

    private static Optional<GatewaySpec.Vlan> vlan(Section vlan) {
        String parent = vlan.require(PARENT).orElse("");
        int id = vlan.get(ID).orElse(0);
        boolean dhcp = vlan.get(DHCP).orElse(true);
        return Optional.of(new GatewaySpec.Vlan(parent, id, vlan.orNull(SUBNET), dhcp));
    }

    private static Subnet parseSubnet(String text) {
        if (Device.parse(text) instanceof Device.Addresses(Subnet subnet) && subnet.bits() <= MAX_VLAN_PREFIX) {
            return subnet;
        }
        throw new InvalidValueException(Values.quote(text) + " is not a subnet like 192.168.30.0/24.");
    }

    private static boolean isEndpoint(String text) {
        try {
            Endpoint _ = parseEndpoint(text);
            return true;
        } catch (InvalidValueException reportedLater) {
            return false;
        }
    }

    private static Endpoint parseEndpoint(String text) {
        Endpoint endpoint = Endpoint.parse(text);
        if (endpoint.login() != null && !endpoint.login().matches("[ -9;-~]{1,255}:[ -~]{1,255}")) {
            throw new InvalidValueException("A user and a password are each 1 to 255 characters of printable ASCII.");
        }
        String host = endpoint.host();
        String address = host == null ? null : host.equals("localhost") ? "127.0.0.1" : NetworkKeys.parseAddress(host);
        return new Endpoint(address, endpoint.port(), endpoint.login());
    }
}
