package dev.reeve.manifest;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Port;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.AllowedDestination;
import dev.reeve.manifest.spec.NetworkSpec;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.Subnet;
import dev.reeve.manifest.text.YamlNode;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads how one container is connected, and what it is called. */
record NetworkingReader(YamlFields service, NetworksReader networks, DeclaredKeys declaration) {
    static final String SERVICE = "service:";

    private static final int MAX_HOSTNAME = 64;
    private static final int MAX_PRIORITY = 1_000_000;

    Networking read(String name, int replicas) {
        String said = declaration
                .note("network_mode", service.get("network_mode", NetworkingReader::mode))
                .orElse("bridge");
        Networking.Mode mode = said.startsWith(SERVICE)
                ? Networking.Mode.SERVICE
                : said.equals("bridge") ? Networking.Mode.NETWORKS : Values.keyword(said, Networking.Mode.class);
        if (mode != Networking.Mode.NETWORKS) {
            List.of("networks", "links", "mac_address", "network_allow")
                    .forEach(key -> service.refuse(key, "This does not go with network_mode: " + said + "."));
        }
        if (mode == Networking.Mode.SERVICE) {
            List.of("dns", "dns_search", "dns_opt", "extra_hosts", "ports")
                    .forEach(key -> service.refuse(
                            key, "Give this to " + said.substring(SERVICE.length()) + ", whose network it is."));
        }
        if (replicas > 1) {
            service.refuse("container_name", "One name cannot serve " + replicas + " replicas.");
        }
        Map<String, String> links = new TreeMap<>();
        service.each("links", text -> text.split(":", 2)).stream()
                .filter(link -> link.length == 2)
                .forEach(link -> service.field("links")
                        .flatMap(field -> field.attempt(() -> dnsName(link[1])))
                        .ifPresent(alias -> links.put(alias, link[0])));
        links.forEach((alias, target) -> declaration.put("links." + alias, target));
        return new Networking(
                mode,
                mode == Networking.Mode.SERVICE ? said.substring(SERVICE.length()) : null,
                mode == Networking.Mode.NETWORKS ? memberships(name, replicas) : List.of(),
                note("container_name", NetworkingReader::dnsName),
                note("hostname", NetworkingReader::hostname),
                note("domainname", NetworkingReader::hostname),
                noteAll("extra_hosts", NetworkingReader::extraHost),
                links,
                new Networking.Dns(
                        noteAll("dns", Port::address),
                        noteAll("dns_search", text -> text.equals(".") ? text : dnsName(text)),
                        noteAll("dns_opt", NetworkingReader::dnsOption)),
                service.each("expose", NetworkingReader::exposed),
                declaration.noteAll("network_allow", service.each("network_allow", AllowedDestination::parse)));
    }

    private @Nullable String note(String key, Function<String, String> parser) {
        return declaration.note(key, service.get(key, parser)).orElse(null);
    }

    private List<String> noteAll(String key, Function<String, String> parser) {
        return declaration.noteAll(key, service.each(key, parser));
    }

    private static String mode(String text) {
        return text.strip().startsWith(SERVICE)
                ? text.strip()
                : Values.keyword(
                        text.replaceFirst("^default$", "bridge"), List.of("bridge", "host", "none", "service:NAME"));
    }

    private List<Networking.Membership> memberships(String name, int replicas) {
        YamlFields all = service.fields("networks");
        Optional<String> mac = service.get("mac_address", NetworkingReader::mac).filter(_ -> replicas <= 1);
        if (replicas > 1) {
            service.ignore("mac_address", "one address cannot serve " + replicas + " replicas, so each gets its own.");
        }
        Map<Networking.Membership, Integer> priorities = new HashMap<>();
        if (all.entries().isEmpty()) {
            all = all.only(NetworksReader.DEFAULT);
        }
        for (YamlNode.Entry entry : all.entries()) {
            YamlFields fields = all.valueOf(entry).fields();
            int priority = Stream.of("gw_priority", "priority")
                    .mapToInt(key -> fields.get(key, text -> Values.integer(text, -MAX_PRIORITY, MAX_PRIORITY))
                            .orElse(0))
                    .sum();
            Optional<NetworkSpec> network = all.keyOf(entry).as(networks::read);
            Optional<String> address = fields.get("ipv4_address", text -> address(text, network));
            Optional<String> ownMac = fields.get("mac_address", NetworkingReader::mac);
            List<String> aliases = fields.each("aliases", NetworkingReader::dnsName);
            if (replicas > 1) {
                List.of("ipv4_address", "mac_address")
                        .forEach(key -> fields.refuse(
                                key, "One address cannot serve " + replicas + " replicas of " + name + "."));
            }
            fields.refuse("ipv6_address", "Reeve's networks are IPv4 only.");
            fields.rejectUnknown();
            network.ifPresent(found -> priorities.put(
                    new Networking.Membership(
                            entry.key(),
                            found,
                            aliases,
                            address.orElse(null),
                            ownMac.or(() -> priorities.isEmpty() ? mac : Optional.empty())
                                    .orElse(null)),
                    priority));
        }
        List<Networking.Membership> ordered = priorities.keySet().stream()
                .sorted(Comparator.<Networking.Membership, Integer>comparing(
                                member -> -priorities.getOrDefault(member, 0))
                        .thenComparing(Networking.Membership::key))
                .toList();
        ordered.forEach(
                member -> declaration.put("networks." + member.key(), canonical(member, ordered.indexOf(member))));
        if (ordered.stream().map(member -> member.network().name()).distinct().count() < ordered.size()) {
            service.refuse("networks", "Two of these are the same network.");
        }
        return ordered;
    }

    private static List<Object> canonical(Networking.Membership member, int rank) {
        NetworkSpec network = member.network();
        return List.of(
                rank,
                network.name(),
                network.internal(),
                network.parent() + " " + network.subnet() + " " + network.range() + " " + network.gateway(),
                network.reserved(),
                network.mtu(),
                member.aliases(),
                member.address() + " " + member.mac());
    }

    private static String address(String text, Optional<NetworkSpec> network) {
        String address = NetworksReader.address(text);
        network.filter(found -> !found.external()).ifPresent(found -> {
            if (found.subnet() == null || !found.subnet().offers(Subnet.number(address))) {
                throw new InvalidValueException(
                        "The network has no subnet with this address. Give it one under ipam.config.");
            }
        });
        return address;
    }

    static String dnsName(String text) {
        if (!text.matches("\\w[\\w.-]{0,252}")) {
            throw new InvalidValueException(
                    Values.quote(text) + " cannot be a host's name. Use letters, digits, '_', '.' and '-'.");
        }
        return text;
    }

    private static String hostname(String text) {
        if (text.length() > MAX_HOSTNAME) {
            throw new InvalidValueException("Linux allows 64 characters here.");
        }
        return dnsName(text);
    }

    private static String dnsOption(String text) {
        if (!text.matches("[\\w:-]+")) {
            throw new InvalidValueException(Values.quote(text) + " is not an option of resolv.conf.");
        }
        return text;
    }

    private static String extraHost(String text) {
        String[] parts = text.strip().split("[=:]", 2);
        if (parts.length < 2) {
            throw new InvalidValueException(Values.quote(text) + " is not NAME=ADDRESS.");
        }
        return dnsName(parts[0]) + "=" + (parts[1].equals(Networking.HOST_GATEWAY) ? parts[1] : Port.address(parts[1]));
    }

    private static String exposed(String text) {
        Port port = Port.parse(text);
        if (port.published() != null || port.hostIp() != null) {
            throw new InvalidValueException("This takes the container's own port. To publish one, use 'ports'.");
        }
        return text.strip();
    }

    static String mac(String text) {
        if (!text.matches("\\p{XDigit}[02468aceACE](:\\p{XDigit}{2}){5}")) {
            throw new InvalidValueException(Values.quote(text) + " is not one interface's MAC address.");
        }
        return Values.fold(text);
    }
}
