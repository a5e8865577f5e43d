package dev.reeve.manifest;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.NetworkSpec;
import dev.reeve.manifest.spec.Subnet;
import java.util.List;
import java.util.Optional;

/** Reads the top-level {@code networks}. */
record NetworksReader(TopLevelResources networks) {
    static final String DEFAULT = "default";
    static final String MTU = "com.docker.network.driver.mtu";

    private static final int MIN_MTU = 68;
    private static final int MAX_MTU = 65_520;

    /** Throws {@link InvalidValueException}. */
    NetworkSpec read(String key) {
        if (key.equals(DEFAULT) && !networks.has(key)) {
            return NetworkSpec.plain(networks.ownName(key), false);
        }
        YamlFields fields = networks.get(key);
        Mount.Named name = networks.name(key, fields);
        boolean macvlan = fields.get("driver", text -> Values.keyword(text, List.of("bridge", "macvlan")))
                .equals(Optional.of("macvlan"));
        boolean internal = fields.get("internal", Values::bool).orElse(false);
        fields.get("attachable", Values::bool);
        if (fields.get("enable_ipv6", Values::bool).orElse(false)
                || !fields.get("enable_ipv4", Values::bool).orElse(true)) {
            fields.error("Reeve's networks are IPv4 only. For IPv6, use network_mode: host.");
        }
        YamlFields options = fields.fields("driver_opts");
        String parent = macvlan ? options.require("parent", String::strip).orElse(null) : null;
        int mtu =
                options.get(MTU, text -> Values.integer(text, MIN_MTU, MAX_MTU)).orElse(0);
        options.get("macvlan_mode", text -> Values.keyword(text, List.of("bridge")));
        options.ignore("com.docker.network.bridge.name", "Reeve names its own bridges.");
        options.rejectUnknown();
        YamlFields pool = pool(fields.fields("ipam"));
        Subnet subnet = pool.get("subnet", Subnet::parse).orElse(null);
        Subnet range = pool.get("ip_range", Subnet::parse).orElse(null);
        String gateway = pool.get("gateway", NetworksReader::address).orElse(null);
        YamlFields auxiliary = pool.fields("aux_addresses");
        List<String> reserved = auxiliary.entries().stream()
                .flatMap(entry -> auxiliary.valueOf(entry).as(NetworksReader::address).stream())
                .sorted()
                .toList();
        pool.rejectUnknown();
        fields.rejectUnknown();
        return name.external()
                ? NetworkSpec.plain(name.name(), true)
                : new NetworkSpec(name.name(), false, internal, parent, subnet, range, gateway, reserved, mtu);
    }

    static String address(String text) {
        return Subnet.address(Subnet.number(text.strip()));
    }

    private static YamlFields pool(YamlFields ipam) {
        ipam.get("driver", text -> Values.keyword(text, List.of("default")));
        List<YamlField> pools = ipam.items("config");
        pools.stream().skip(1).forEach(extra -> extra.error("A network has one subnet."));
        ipam.rejectUnknown();
        return pools.isEmpty() ? ipam.none("config") : pools.getFirst().fields();
    }
}
