package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.integer;
import static dev.reeve.manifest.schema.ValueType.named;
import static dev.reeve.manifest.schema.ValueType.text;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.spec.NetworkSpec;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.Subnet;
import dev.reeve.manifest.text.YamlFields;
import dev.reeve.manifest.text.YamlNode;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The options of each network under a service's {@code networks}. */
public final class MembershipKeys {
    private record Ranked(Networking.Membership member, int priority) {}

    private static final int MAX_PRIORITY = 1_000_000;
    private static final ValueType<Integer> RANK = integer(-MAX_PRIORITY, MAX_PRIORITY);

    private static final KeySet<Ranked> KEYS =
            new KeySet<Ranked>("membership").refusing("ipv6_address", "Reeve's networks are IPv4 only.");
    private static final Key<List<String>> ALIASES = KEYS.field(
                    "aliases", text(NetworkingKeys::parseDnsName).set(), "Additional names on this network.")
            .prints(ranked -> ranked.member().aliases());
    private static final Key<String> ADDRESS = KEYS.field(
                    "ipv4_address", text(NetworkKeys::parseAddress), "A fixed address.")
            .prints(ranked -> ranked.member().address());
    private static final Key<String> MAC = KEYS.field(
                    "mac_address", text(MembershipKeys::parseMac), "A fixed MAC address.")
            .prints(ranked -> ranked.member().mac());
    private static final Key<Integer> PRIORITY = KEYS.field(
                    "priority", RANK, "The network with the highest priority comes first.")
            .prints(ranked -> ranked.priority() == 0 ? null : ranked.priority());
    private static final Key<Integer> GW_PRIORITY =
            KEYS.unprintedField("gw_priority", RANK, "The network with the highest priority has the default route.");

    static final ValueType<List<Networking.Membership>> TYPE =
            named(SchemaNode.TEXT.list().or(SchemaNode.of(KEYS).byName()), MembershipKeys::read);

    private MembershipKeys() {}

    private static List<Networking.Membership> read(YamlFields written, Section service) {
        int replicas = DeployKeys.replicas(service);
        Optional<String> serviceMac = service.get(NetworkingKeys.MAC_ADDRESS).filter(_ -> replicas <= 1);
        if (replicas > 1) {
            service.ignore(
                    NetworkingKeys.MAC_ADDRESS, replicas + " replicas cannot share one address, so each gets its own.");
        }
        YamlFields all = written.with(names -> names.entries().isEmpty()
                ? names.with(NetworkKeys.DEFAULT, new YamlNode.Empty(names.position()))
                : names);
        List<Ranked> ranked = new ArrayList<>();
        for (YamlFields.Entry entry : all.entries()) {
            Section options = service.nested(entry.value().fields(), KEYS);
            int priority =
                    options.get(GW_PRIORITY).orElse(0) + options.get(PRIORITY).orElse(0);
            Optional<NetworkSpec> network = entry.key().as(key -> NetworkKeys.read(service, key));
            String address =
                    options.get(ADDRESS, text -> checkInSubnet(text, network)).orElse(null);
            String mac = options.get(MAC)
                    .or(() -> serviceMac.filter(_ -> ranked.isEmpty()))
                    .orElse(null);
            List<String> aliases = options.list(ALIASES);
            if (replicas > 1) {
                String reason = replicas + " replicas of " + service.context().service() + " cannot share one address.";
                List.of(ADDRESS, MAC).forEach(key -> options.refuse(key, reason));
            }
            options.finish();
            network.ifPresent(found -> ranked.add(
                    new Ranked(new Networking.Membership(entry.name(), found, aliases, address, mac), priority)));
        }
        Stream<String> networks =
                ranked.stream().map(each -> each.member().network().name());
        if (networks.distinct().count() < ranked.size()) {
            service.refuse(NetworkingKeys.NETWORKS, "Two of these are the same network.");
        }
        ranked.sort(Comparator.comparingInt((Ranked each) -> -each.priority).thenComparing(each -> each.member.key()));
        return ranked.stream().map(Ranked::member).toList();
    }

    static Map<String, Object> storedForm(List<Networking.Membership> members) {
        return Mappings.of(members.stream(), Networking.Membership::key, member -> switch (member) {
            case Networking.Membership(var _, var network, var aliases, var address, var mac) ->
                List.of(members.indexOf(member), NetworkKeys.storedForm(network), aliases, address + " " + mac);
        });
    }

    /** Priorities are printed only if the order is not alphabetical. */
    static Map<String, Object> print(List<Networking.Membership> members) {
        List<String> keys = members.stream().map(Networking.Membership::key).toList();
        boolean alphabetical = keys.equals(keys.stream().sorted().toList());
        return Mappings.of(
                members.stream(),
                Networking.Membership::key,
                member -> KEYS.print(new Ranked(member, alphabetical ? 0 : keys.size() - keys.indexOf(member.key()))));
    }

    private static String checkInSubnet(String address, Optional<NetworkSpec> network) {
        if (network.isPresent() && !network.get().external()) {
            Subnet subnet = network.get().subnet();
            boolean outside = subnet == null || !subnet.isHostAddress(Subnet.number(address));
            Values.rejectIf(outside, "The network has no subnet with this address. Give it one under ipam.config.");
        }
        return address;
    }

    public static String parseMac(String text) {
        Values.matching(text, "\\p{XDigit}[02468aceACE](:\\p{XDigit}{2}){5}", "is not a unicast MAC address.");
        return Values.normalize(text);
    }
}
