package dev.reeve.host.firewall;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import dev.reeve.base.value.Port;
import dev.reeve.base.value.Values;
import dev.reeve.host.firewall.FilterTable.Drop;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Says what the host's rules keep from Reeve's traffic. Each message is its cause, a semicolon and the command that helps. */
public final class BlockedTraffic {
    private static final int HTTPS = 443;

    private final HostRules rules;

    /** A container's place: its address on {@code bridge}, which is one of {@code bridges}. That ends in {@code +}. */
    public record Endpoint(String bridges, String bridge, String address) {}

    BlockedTraffic(HostRules rules) {
        this.rules = rules;
    }

    public static BlockedTraffic foresee(UserNamespace userNamespace) throws IOException, InterruptedException {
        return new BlockedTraffic(HostRules.read(userNamespace)).foreseen();
    }

    /** For what has not started yet. It leaves out the drops that {@link HostFirewall} will deal with then. */
    public BlockedTraffic foreseen() {
        List<IptablesFilter> iptables = rules.iptables().stream()
                .filter(filter -> !filter.hasUfw() && !filter.hasFirewalld())
                .map(filter -> filter.hasDocker() ? filter.withoutPolicy(FilterHook.FORWARD) : filter)
                .toList();
        List<FilterTable> tables = HostRules.of(iptables, rules.nft(), rules.links(), rules.filtersBridges())
                .tables();
        return new BlockedTraffic(
                new HostRules(rules.iptables(), rules.nft(), tables, rules.links(), rules.filtersBridges()));
    }

    /** Which of ufw, firewalld and Docker are in force. */
    public List<String> firewalls() {
        return rules.firewalls();
    }

    /** True if there are no other tools' rules at all. */
    public boolean areAbsent() {
        return rules.tables().isEmpty();
    }

    /** For any container that will start on one of those bridges. */
    public Optional<String> toContainers(String bridges, boolean internal) {
        return forwarding(
                new Endpoint(bridges, bridges.replace("+", "0"), ""),
                internal,
                drop -> !HostRules.isFirewalld(drop.table())
                        && !drop.table().name().endsWith(NftInputCopy.SUFFIX));
    }

    /** A container in an {@code internal} network reaches only its neighbours. */
    public Optional<String> toForwarding(Endpoint container, boolean internal) {
        return forwarding(container, internal, _ -> true);
    }

    private Optional<String> forwarding(Endpoint container, boolean internal, Predicate<Drop> counts) {
        String uplink = rules.links().getFirst();
        SamplePacket sent = from(container, FilterHook.FORWARD).toPort(HTTPS, HTTPS);
        SamplePacket answer = to(container, uplink).with(PacketField.STATE, "established");
        List<Drop> outside = internal
                ? List.of()
                : Stream.of(sent.with(PacketField.OUT_LINK, uplink), answer)
                        .flatMap(packet -> rules.drops(packet).stream())
                        .filter(counts)
                        .toList();
        List<Drop> neighbours = rules.drops(sent.with(PacketField.OUT_LINK, container.bridge())).stream()
                .filter(counts.and(_ -> rules.filtersBridges()))
                .toList();
        String effect = outside.isEmpty()
                ? "cannot reach each other"
                : neighbours.isEmpty() ? "cannot reach the outside" : "reach neither each other nor the outside";
        return message(
                Stream.concat(outside.stream(), neighbours.stream()).toList(),
                "drops forwarded packets, so containers " + effect,
                drop -> AllowCommands.forwarding(drop, container.bridges()));
    }

    /** For what comes from other nodes by an interface that the system manages. */
    public Optional<String> toOverlay(Endpoint container, String link, String peer, String pool) {
        return message(
                rules.drops(to(container, link).with(PacketField.SOURCE, peer)),
                "drops what containers on other nodes send",
                drop -> AllowCommands.overlay(drop, container.bridges(), link, pool));
    }

    /** For a port that a process of the container's project declares. */
    public Optional<String> toHostPort(Endpoint container, Port port) {
        SamplePacket packet = from(container, FilterHook.INPUT)
                .with(PacketField.STATE, "new", "dnat")
                .with(PacketField.PROTOCOL, Values.name(port.protocol()))
                .toPort(port.onHost().first(), port.onHost().first());
        return message(
                rules.drops(packet),
                "keeps containers from their project's processes",
                drop -> AllowCommands.hostPorts(drop, container.bridges()));
    }

    /** Empty also for a port that the firewall opens only to some senders. */
    public Optional<String> toPublished(Endpoint container, Port port) {
        if (port.address().isLoopbackAddress()) {
            return Optional.empty();
        }
        String uplink = rules.links().getFirst();
        Port.Range outer = port.onHost();
        for (int number : IntStream.of(outer.first(), outer.last()).distinct().toArray()) {
            int inner = Math.min(
                    port.target().first() + number - outer.first(),
                    port.target().last());
            SamplePacket forwarded = to(container, uplink)
                    .with(PacketField.STATE, "new", "dnat")
                    .with(PacketField.PROTOCOL, Values.name(port.protocol()))
                    .toPort(number, inner);
            SamplePacket direct = SamplePacket.at(FilterHook.INPUT)
                    .with(PacketField.IN_LINK, uplink)
                    .with(PacketField.PROTOCOL, Values.name(port.protocol()))
                    .toPort(number, number);
            List<Drop> drops = rules.drops(forwarded.orAnyLink()).stream()
                    .filter(drop -> !isMisread(drop, direct))
                    .toList();
            if (!drops.isEmpty()) {
                return message(
                        drops.stream().map(drop -> origin(drop, direct)).toList(),
                        "blocks its port " + outer + "/" + Values.name(port.protocol()) + " for other machines",
                        drop -> AllowCommands.published(
                                drop, container, port, uplink, drop.table().drops(direct)));
            }
        }
        return Optional.empty();
    }

    /** nft lists a concatenation without its original port, so for a copy that has one, its source decides. */
    private boolean isMisread(Drop drop, SamplePacket direct) {
        String source = NftInputCopy.sourceOf(drop.table().name());
        return !source.equals(drop.table().name())
                && rules.nftTable(source)
                        .filter(NftTable::hasConcatenation)
                        .filter(table ->
                                table.toTable().drops(direct.orAnyLink()).isEmpty())
                        .isPresent();
    }

    /** The input chain of the user's own ruleset that a copy's drop comes from; otherwise the drop itself. */
    private Drop origin(Drop drop, SamplePacket direct) {
        String source = NftInputCopy.sourceOf(drop.table().name());
        if (AllowCommands.isSaved(drop)) {
            return drop;
        }
        if (!source.equals(drop.table().name())) {
            String base = drop.base().replaceFirst("^forward_as_", "");
            return rules.nftTable(source)
                    .map(table -> new Drop(table.toTable(), FilterHook.INPUT, base, drop.chain()))
                    .orElse(drop);
        }
        return drop.chain().startsWith("reeve-")
                ? drop.table().drops(direct).stream().findFirst().orElse(drop)
                : drop;
    }

    /** For devices that routes will send through a gateway. Which link they are on is not known, so one that works will do. */
    public Optional<String> toGateways(String tunnels) {
        String tunnel = tunnels.replace("+", "1");
        List<Drop> least = List.of();
        for (String link : rules.links()) {
            SamplePacket untracked = SamplePacket.at(FilterHook.FORWARD).with(PacketField.STATE, "untracked");
            SamplePacket query = SamplePacket.at(FilterHook.INPUT)
                    .with(PacketField.IN_LINK, link)
                    .with(PacketField.DESTINATION, "198.19.0.1")
                    .with(PacketField.STATE, "new", "dnat");
            least = Stream.of(untracked.between(link, tunnel), untracked.between(tunnel, link), query)
                    .flatMap(packet -> rules.drops(packet).stream())
                    .toList();
            if (least.isEmpty()) {
                break;
            }
        }
        return message(least, "drops what goes to a gateway", drop -> AllowCommands.gateways(drop, tunnels));
    }

    private static SamplePacket from(Endpoint container, FilterHook hook) {
        SamplePacket packet = SamplePacket.at(hook).with(PacketField.IN_LINK, container.bridge());
        return container.address().isEmpty() ? packet : packet.with(PacketField.SOURCE, container.address());
    }

    private static SamplePacket to(Endpoint container, String link) {
        SamplePacket packet = SamplePacket.at(FilterHook.FORWARD).between(link, container.bridge());
        return container.address().isEmpty() ? packet : packet.with(PacketField.DESTINATION, container.address());
    }

    private static Optional<String> message(List<Drop> drops, String effect, Function<Drop, String> remedy) {
        if (drops.isEmpty()) {
            return Optional.empty();
        }
        Collection<Drop> distinct = drops.stream()
                .collect(toMap(Drop::describe, drop -> drop, (first, _) -> first, LinkedHashMap::new))
                .values();
        List<String> blockers =
                distinct.stream().map(AllowCommands::nameOf).distinct().toList();
        return Optional.of(blockers.getFirst()
                + (blockers.size() == 1 ? "" : blockers.stream().skip(1).collect(joining(" and ", ", like ", ",")))
                + " " + effect
                + "; to allow that, run `"
                + distinct.stream().map(remedy).distinct().collect(joining(" && ")) + "`"
                + (distinct.stream().allMatch(AllowCommands::isSaved) ? "" : " and add the same to your saved rules"));
    }
}
