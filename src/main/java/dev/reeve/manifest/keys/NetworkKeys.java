package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.BOOLEAN;
import static dev.reeve.manifest.schema.ValueType.integer;
import static dev.reeve.manifest.schema.ValueType.keyword;
import static dev.reeve.manifest.schema.ValueType.named;
import static dev.reeve.manifest.schema.ValueType.section;
import static dev.reeve.manifest.schema.ValueType.text;
import static dev.reeve.manifest.schema.ValueType.unparsed;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.NetworkSpec;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.Subnet;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlFields;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The keys of a top-level network. */
final class NetworkKeys {
    static final String DEFAULT = "default";
    private static final int MIN_MTU = 68;
    private static final int MAX_MTU = 65_520;
    private static final ResourceKeys COMMON = new ResourceKeys(
            "network",
            "The network's name on the machine.",
            "The network exists already, and does not belong to the project.");

    private static final KeySet<NetworkSpec> OPTION_KEYS = new KeySet<NetworkSpec>("networkOptions")
            .accepting("macvlan_mode", keyword("bridge"), "Only 'bridge' is supported.")
            .ignoring("com.docker.network.bridge.name", "Reeve chooses the names of its bridges.");
    private static final Key<String> PARENT = OPTION_KEYS
            .field("parent", text(String::strip), "For macvlan: the host's interface.")
            .prints(NetworkSpec::parent);
    private static final Key<Integer> MTU = OPTION_KEYS
            .field("com.docker.network.driver.mtu", integer(MIN_MTU, MAX_MTU), "The size of the largest packet.")
            .prints(network -> network.mtu() == 0 ? null : network.mtu());

    private static final KeySet<NetworkSpec> POOL_KEYS = new KeySet<>("pool");
    private static final Key<Subnet> SUBNET = POOL_KEYS
            .field("subnet", text(Subnet::parse), "The subnet, such as 10.5.0.0/24.")
            .prints(NetworkSpec::subnet);
    private static final Key<Subnet> IP_RANGE = POOL_KEYS
            .field("ip_range", text(Subnet::parse), "The part of the subnet that addresses are assigned from.")
            .prints(NetworkSpec::range);
    private static final Key<String> GATEWAY = POOL_KEYS
            .field("gateway", text(NetworkKeys::parseAddress), "The gateway's address.")
            .prints(NetworkSpec::gateway);
    private static final Key<YamlFields> AUX_ADDRESSES = POOL_KEYS
            .field("aux_addresses", named(SchemaNode.TEXT.byName()), "Addresses that are never assigned to a service.")
            .prints(NetworkKeys::printReserved);

    private static final KeySet<NetworkSpec> IPAM_KEYS =
            new KeySet<NetworkSpec>("ipam").accepting("driver", keyword("default"), "Only 'default' is supported.");
    private static final Key<List<YamlField>> POOLS = IPAM_KEYS
            .field("config", unparsed(SchemaNode.of(POOL_KEYS)).list(), "A list with one subnet.")
            .prints(network -> network.subnet() == null ? null : List.of(POOL_KEYS.print(network)));

    static final KeySet<NetworkSpec> KEYS = new KeySet<NetworkSpec>("network")
            .including(COMMON.keys, network -> new Mount.Named("", network.name(), network.external()))
            .accepting("attachable", BOOLEAN, "Has no effect.");
    private static final Key<Boolean> INTERNAL = KEYS.field(
                    "internal", BOOLEAN, "The network has no route to the outside.")
            .printsIfTrue(NetworkSpec::internal);
    private static final Key<String> DRIVER = KEYS.field(
                    "driver", keyword("bridge", "macvlan"), "The kind of network. Default: bridge.")
            .prints(network -> network.parent() == null ? null : "macvlan");
    private static final Key<Section> DRIVER_OPTS = KEYS.field(
                    "driver_opts", section(OPTION_KEYS), "Options for the driver.")
            .prints(OPTION_KEYS::print);
    private static final Key<Section> IPAM =
            KEYS.field("ipam", section(IPAM_KEYS), "The network's addresses.").prints(IPAM_KEYS::print);
    private static final Key<Boolean> ENABLE_IPV4 = KEYS.unstored("enable_ipv4", BOOLEAN, "Only true is supported.");
    private static final Key<Boolean> ENABLE_IPV6 = KEYS.unstored("enable_ipv6", BOOLEAN, "Only false is supported.");

    private NetworkKeys() {}

    /** Reads the network that is defined as {@code key}. Throws {@link InvalidValueException}. */
    static NetworkSpec read(Section service, String key) {
        if (key.equals(DEFAULT)
                && service.top().value(TopLevelKeys.NETWORKS).mapping().get(key) == null) {
            return NetworkSpec.plain(ResourceKeys.defaultName(key, service), false);
        }
        Section network = service.nested(COMMON.find(service, TopLevelKeys.NETWORKS, key), KEYS);
        Mount.Named name = COMMON.name(key, network);
        boolean internal = network.isTrue(INTERNAL);
        boolean ipv4 = network.get(ENABLE_IPV4).orElse(true);
        if (network.isTrue(ENABLE_IPV6) || !ipv4) {
            network.error("Reeve's networks are IPv4 only. For IPv6, use network_mode: host.");
        }
        Section options = network.value(DRIVER_OPTS);
        String parent = parent(network, options);
        int mtu = options.get(MTU).orElse(0);
        Section pool = pool(network.value(IPAM));
        Subnet subnet = pool.orNull(SUBNET);
        Subnet range = pool.orNull(IP_RANGE);
        String gateway = pool.orNull(GATEWAY);
        List<String> reserved = pool.value(AUX_ADDRESSES).entries().stream()
                .flatMap(entry -> entry.value().as(NetworkKeys::parseAddress).stream())
                .sorted()
                .toList();
        List.of(options, pool, network).forEach(Section::finish);
        return name.external()
                ? NetworkSpec.plain(name.name(), true)
                : new NetworkSpec(name.name(), false, internal, parent, subnet, range, gateway, reserved, mtu);
    }

    static List<Object> storedForm(NetworkSpec network) {
        return switch (network) {
            case NetworkSpec(
                    var name,
                    var _,
                    var internal,
                    var parent,
                    var subnet,
                    var range,
                    var gateway,
                    var reserved,
                    var mtu) ->
                List.of(name, internal, parent + " " + subnet + " " + range + " " + gateway, reserved, mtu);
        };
    }

    static Map<String, Object> printAll(Stream<ContainerSpec> containers) {
        return Mappings.of(
                containers.flatMap(container -> container.networking().memberships().stream()),
                Networking.Membership::key,
                member -> KEYS.print(member.network()));
    }

    static String parseAddress(String text) {
        return Subnet.address(Subnet.number(text.strip()));
    }

    private static @Nullable String parent(Section network, Section options) {
        if (network.is(DRIVER, "macvlan")) {
            return options.require(PARENT).orElse(null);
        }
        options.refuse(PARENT, "Only a macvlan network has a parent.");
        return null;
    }

    private static Section pool(Section ipam) {
        List<YamlField> pools = ipam.list(POOLS);
        pools.stream().skip(1).forEach(extra -> extra.error("A network has one subnet."));
        ipam.finish();
        return ipam.nested(
                (pools.isEmpty() ? ipam.fields().absent(POOLS.name()) : pools.getFirst()).fields(), POOL_KEYS);
    }

    private static Map<String, String> printReserved(NetworkSpec network) {
        Map<String, String> reserved = new TreeMap<>();
        network.reserved().forEach(address -> reserved.put("host" + (reserved.size() + 1), address));
        return reserved;
    }
}
