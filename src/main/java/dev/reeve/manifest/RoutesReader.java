package dev.reeve.manifest;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.Cron;
import dev.reeve.manifest.spec.Device;
import dev.reeve.manifest.spec.DeviceClaims;
import dev.reeve.manifest.spec.GatewaySpec;
import dev.reeve.manifest.spec.RouteSpec;
import dev.reeve.manifest.spec.RoutingSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.YamlNode;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Reads the top-level {@code routes}, and the gateways that they go through. */
final class RoutesReader {
    private static final int MAX_ROUTES = 1000;
    private static final int MAX_DEVICES = 20_000;

    private final Map<String, GatewaySpec> gateways = new LinkedHashMap<>();
    private final Set<String> services;
    private final DeviceClaims claims = new DeviceClaims();

    RoutesReader(Map<String, YamlFields> fields, Map<String, ServiceSpec> specs, GatewayReader reader) {
        services = specs.keySet();
        specs.forEach((name, spec) -> requireNonNull(fields.get(name))
                .field("gateway")
                .ifPresent(field -> gateways.put(name, reader.read(field, spec))));
    }

    /** A VLAN that no route names gets one of its own. */
    RoutingSpec read(YamlFields all) {
        List<RouteSpec> routes = new ArrayList<>();
        for (YamlNode.Entry entry : all.entries()) {
            if (!Manifest.SERVICE_NAME.matcher(entry.key()).matches()) {
                all.keyOf(entry)
                        .error(Values.quote(entry.key())
                                + " cannot name a route. Use up to 100 letters, digits, '_', '.' and '-'.");
            }
            if (!entry.key().startsWith("x-")) {
                routes.add(route(entry.key(), all.valueOf(entry).fields()));
            }
        }
        for (GatewaySpec gateway : gateways.values()) {
            String name = gateway.service() + "-vlan";
            if (gateway.vlan() != null
                    && routes.stream()
                            .noneMatch(route -> route.via().equals(gateway.service())
                                    && route.devices().contains(new Device.Vlan()))) {
                all.refuse(
                        name,
                        "This is the name of the route for the VLAN of " + gateway.service()
                                + ". Add 'vlan' to its devices, or rename it.");
                routes.add(new RouteSpec(
                        name,
                        List.of(new Device.Vlan()),
                        gateway.service(),
                        null,
                        RouteSpec.Fallback.BLOCK,
                        RouteSpec.Fallback.BLOCK));
            }
        }
        if (routes.size() > MAX_ROUTES
                || routes.stream().mapToInt(route -> route.devices().size()).sum() > MAX_DEVICES) {
            all.error("There are more than the limits of 1,000 routes and 20,000 devices.");
        }
        return new RoutingSpec(List.copyOf(gateways.values()), routes);
    }

    private RouteSpec route(String name, YamlFields fields) {
        Optional<GatewaySpec> via = fields.require("via", this::gateway);
        Optional<YamlField> listed = fields.field("devices");
        if (listed.map(YamlField::oneOrMore).orElse(List.of()).isEmpty()) {
            fields.error("Name its 'devices': MAC addresses, IPv4 addresses or subnets.");
        }
        String service = via.map(GatewaySpec::service).orElse("");
        RouteSpec route = new RouteSpec(
                name,
                fields.each("devices", text -> claims.add(device(text, via), service, name)),
                service,
                fields.field("schedule")
                        .flatMap(field -> schedule(field.fields()))
                        .orElse(null),
                fallback(fields, "on_failure"),
                fallback(fields, "when_off"));
        fields.rejectUnknown();
        return route;
    }

    private GatewaySpec gateway(String name) {
        GatewaySpec gateway = gateways.get(name);
        if (gateway == null) {
            throw new InvalidValueException(
                    services.contains(name)
                            ? name + " is no gateway. Give it one, like gateway: {socks5: 1080}."
                            : "There is no service " + Values.quote(name) + "." + Spelling.hint(name, services));
        }
        return gateway;
    }

    private static Device device(String text, Optional<GatewaySpec> via) {
        Device device = Device.parse(text);
        if (device instanceof Device.Vlan
                && via.filter(gateway -> gateway.vlan() == null).isPresent()) {
            throw new InvalidValueException("The gateway of " + via.get().service() + " has no 'vlan'.");
        }
        return device;
    }

    private static RouteSpec.Fallback fallback(YamlFields fields, String key) {
        return fields.get(key, text -> Values.keyword(text, RouteSpec.Fallback.class))
                .orElse(RouteSpec.Fallback.BLOCK);
    }

    private static Optional<RouteSpec.Schedule> schedule(YamlFields fields) {
        Optional<Cron> from = fields.require("from", Cron::parse);
        Optional<Cron> until = fields.require("until", Cron::parse);
        Optional<String> timezone = fields.get("timezone", RoutesReader::zone);
        fields.rejectUnknown();
        if (from.isPresent() && from.equals(until)) {
            fields.refuse("until", "This is the same as 'from', so the route would never be on.");
        }
        return from.flatMap(on -> until.map(off -> new RouteSpec.Schedule(on, off, timezone.orElse(null))));
    }

    private static String zone(String text) {
        Set<String> zones = ZoneId.getAvailableZoneIds();
        return zones.stream()
                .filter(text.strip()::equalsIgnoreCase)
                .findFirst()
                .orElseThrow(() -> new InvalidValueException(
                        Values.quote(text) + " is not a time zone like Europe/Berlin." + Spelling.hint(text, zones)));
    }
}
