package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.TEXT;
import static dev.reeve.manifest.schema.ValueType.keyword;
import static dev.reeve.manifest.schema.ValueType.mapping;
import static dev.reeve.manifest.schema.ValueType.text;
import static dev.reeve.manifest.schema.ValueType.unparsed;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.spec.Cron;
import dev.reeve.manifest.spec.Device;
import dev.reeve.manifest.spec.DeviceClaims;
import dev.reeve.manifest.spec.GatewaySpec;
import dev.reeve.manifest.spec.RouteSpec;
import dev.reeve.manifest.spec.RoutingSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlFields;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The keys of a top-level route. An instance reads one project's routes. */
public final class RouteKeys {
    private static final int MAX_ROUTES = 1000;
    private static final int MAX_DEVICES = 20_000;
    private static final ValueType<RouteSpec.Fallback> FALLBACK = keyword(RouteSpec.Fallback.class);

    private static final KeySet<RouteSpec.Schedule> SCHEDULE_KEYS = new KeySet<>("schedule");
    private static final Key<Cron> FROM = SCHEDULE_KEYS
            .field("from", text(Cron::parse), "When the route turns on, as a cron expression.")
            .prints(schedule -> schedule.from().text());
    private static final Key<Cron> UNTIL = SCHEDULE_KEYS
            .field("until", text(Cron::parse), "When the route turns off, as a cron expression.")
            .prints(schedule -> schedule.until().text());
    private static final Key<String> TIMEZONE = SCHEDULE_KEYS
            .field("timezone", text(RouteKeys::parseZone), "A time zone, such as Europe/Berlin.")
            .prints(RouteSpec.Schedule::timezone);

    static final KeySet<RouteSpec> KEYS = new KeySet<>("route");
    private static final Key<List<YamlField>> DEVICES = KEYS.field(
                    "devices",
                    unparsed(SchemaNode.TEXT).oneOrMore(),
                    "MAC addresses, IPv4 addresses, subnets, or 'vlan'.")
            .prints(RouteSpec::devices);
    private static final Key<String> VIA = KEYS.field("via", TEXT, "The service whose gateway the devices go through.")
            .prints(RouteSpec::via);
    private static final Key<RouteSpec.Schedule> SCHEDULE = KEYS.field(
                    "schedule", mapping(SCHEDULE_KEYS, RouteKeys::schedule), "When the route is on.")
            .prints(route -> SCHEDULE_KEYS.print(route.schedule()));
    private static final Key<RouteSpec.Fallback> ON_FAILURE = KEYS.field(
                    "on_failure", FALLBACK, "What happens to traffic while the gateway is down. Default: block.")
            .prints(RouteSpec::onFailure);
    private static final Key<RouteSpec.Fallback> WHEN_OFF = KEYS.field(
                    "when_off", FALLBACK, "What happens to traffic outside the schedule. Default: block.")
            .prints(RouteSpec::whenOff);

    private final Map<String, GatewaySpec> gateways = new LinkedHashMap<>();
    private final DeviceClaims claims = new DeviceClaims();
    private final Set<String> services;

    private RouteKeys(Set<String> services) {
        this.services = services;
    }

    /** Reads the routes, and the gateways of all services. */
    public static RoutingSpec read(Section top, Map<String, Section> services, Map<String, ServiceSpec> specs) {
        RouteKeys reader = new RouteKeys(specs.keySet());
        specs.forEach((name, spec) -> requireNonNull(services.get(name))
                .get(GatewayKeys.GATEWAY)
                .ifPresent(gateway -> reader.gateways.put(name, GatewayKeys.read(gateway, spec))));
        return reader.routing(top);
    }

    /** Prints the routes through the services that are printed. */
    static Map<String, Object> printAll(Project project) {
        Set<String> shown = project.services().stream().map(ServiceSpec::name).collect(toSet());
        Stream<RouteSpec> routes = project.routing().routes().stream();
        return Mappings.of(routes.filter(route -> shown.contains(route.via())), RouteSpec::name, KEYS::print);
    }

    private RoutingSpec routing(Section top) {
        YamlFields all = top.value(TopLevelKeys.ROUTES);
        List<RouteSpec> routes = new ArrayList<>();
        for (YamlFields.Entry entry : all.entries()) {
            if (!ServiceSpec.NAME.matcher(entry.name()).matches()) {
                String advice = "Use up to 100 letters, digits, '_', '.' and '-'.";
                entry.key().error(Values.quote(entry.name()) + " cannot name a route. " + advice);
            }
            if (!entry.name().startsWith("x-")) {
                routes.add(route(entry.name(), top.nested(entry.value().fields(), KEYS)));
            }
        }
        gateways.values().forEach(gateway -> addVlanRoute(gateway, routes, all));
        if (routes.size() > MAX_ROUTES
                || routes.stream().mapToInt(route -> route.devices().size()).sum() > MAX_DEVICES) {
            all.error("There are more than the limits of 1,000 routes and 20,000 devices.");
        }
        return new RoutingSpec(List.copyOf(gateways.values()), routes);
    }

    /** A VLAN that no route lists gets a route automatically. */
    private static void addVlanRoute(GatewaySpec gateway, List<RouteSpec> routes, YamlFields all) {
        String service = gateway.service();
        Device vlan = new Device.Vlan();
        Stream<RouteSpec> own = routes.stream().filter(route -> route.via().equals(service));
        if (gateway.vlan() != null && own.noneMatch(route -> route.devices().contains(vlan))) {
            String name = service + "-vlan";
            String reason = "This is the name of the route for the VLAN of " + service + ".";
            all.refuse(name, reason + " Add 'vlan' to its devices, or rename it.");
            routes.add(new RouteSpec(
                    name, List.of(vlan), service, null, RouteSpec.Fallback.BLOCK, RouteSpec.Fallback.BLOCK));
        }
    }

    private RouteSpec route(String name, Section route) {
        Optional<GatewaySpec> via = route.require(VIA, this::gateway);
        if (route.list(DEVICES).isEmpty()) {
            route.error("List its 'devices': MAC addresses, IPv4 addresses or subnets.");
        }
        String service = via.map(GatewaySpec::service).orElse("");
        List<Device> devices = route.list(DEVICES).stream()
                .flatMap(item -> item.as(text -> claims.add(parseDevice(text, via), service, name)).stream())
                .distinct()
                .toList();
        route.finish();
        RouteSpec.Fallback onFailure = route.get(ON_FAILURE).orElse(RouteSpec.Fallback.BLOCK);
        RouteSpec.Fallback whenOff = route.get(WHEN_OFF).orElse(RouteSpec.Fallback.BLOCK);
        return new RouteSpec(name, devices, service, route.orNull(SCHEDULE), onFailure, whenOff);
    }

    private GatewaySpec gateway(String name) {
        GatewaySpec gateway = gateways.get(name);
        if (gateway == null) {
            String advice = name + " is not a gateway. Add a key like gateway: {socks5: 1080} to it.";
            throw new InvalidValueException(
                    services.contains(name) ? advice : Spelling.noSuch("service", name, services));
        }
        return gateway;
    }

    private static Device parseDevice(String text, Optional<GatewaySpec> via) {
        Device device = Device.parse(text);
        if (device instanceof Device.Vlan
                && via.filter(gateway -> gateway.vlan() == null).isPresent()) {
            throw new InvalidValueException("The gateway of " + via.get().service() + " has no 'vlan'.");
        }
        return device;
    }

    private static Optional<RouteSpec.Schedule> schedule(Section schedule) {
        Optional<Cron> from = schedule.require(FROM);
        Optional<Cron> until = schedule.require(UNTIL);
        String timezone = schedule.orNull(TIMEZONE);
        if (from.isPresent() && from.equals(until)) {
            schedule.refuse(UNTIL, "This is the same as 'from', so the route would never be on.");
        }
        return from.flatMap(on -> until.map(off -> new RouteSpec.Schedule(on, off, timezone)));
    }

    private static String parseZone(String text) {
        Set<String> zones = ZoneId.getAvailableZoneIds();
        return zones.stream()
                .filter(text.strip()::equalsIgnoreCase)
                .findFirst()
                .orElseThrow(() -> new InvalidValueException(
                        Values.quote(text) + " is not a time zone like Europe/Berlin." + Spelling.hint(text, zones)));
    }
}
