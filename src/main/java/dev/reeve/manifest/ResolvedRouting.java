package dev.reeve.manifest;

import static java.util.stream.Collectors.toSet;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.GatewaySpec;
import dev.reeve.manifest.spec.RouteSpec;
import dev.reeve.manifest.spec.RoutingSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The part of a {@link ResolvedForm} that tells of gateways and routes. */
final class ResolvedRouting {
    private ResolvedRouting() {}

    static @Nullable ResolvedForm gateway(RoutingSpec routing, String service) {
        return routing.gateways().stream()
                .filter(gateway -> gateway.service().equals(service))
                .findFirst()
                .map(gateway -> new ResolvedForm()
                        .put("socks5", gateway.socks5().toString())
                        .put("dns", gateway.dns())
                        .put(
                                "helper",
                                gateway.helper() == null
                                        ? null
                                        : gateway.helper().program())
                        .put(
                                "install",
                                gateway.install() == null ? null : ResolvedProvisions.install(gateway.install()))
                        .put("vlan", gateway.vlan() == null ? null : vlan(gateway.vlan())))
                .orElse(null);
    }

    private static ResolvedForm vlan(GatewaySpec.Vlan vlan) {
        return new ResolvedForm()
                .put("parent", vlan.parent())
                .put("id", vlan.id() == 0 ? null : vlan.id())
                .put("subnet", Objects.toString(vlan.subnet(), null))
                .put("dhcp", vlan.dhcp());
    }

    /** Those through the services that are shown. */
    static Map<String, Object> routes(Project project) {
        Set<String> shown = project.services().stream().map(ServiceSpec::name).collect(toSet());
        ResolvedForm routes = new ResolvedForm();
        project.routing().routes().stream()
                .filter(route -> shown.contains(route.via()))
                .forEach(route -> routes.put(
                        route.name(),
                        new ResolvedForm()
                                .put(
                                        "devices",
                                        route.devices().stream()
                                                .map(Object::toString)
                                                .toList())
                                .put("via", route.via())
                                .put("schedule", route.schedule() == null ? null : schedule(route.schedule()))
                                .put("on_failure", Values.name(route.onFailure()))
                                .put("when_off", Values.name(route.whenOff()))));
        return routes.values();
    }

    private static ResolvedForm schedule(RouteSpec.Schedule schedule) {
        return new ResolvedForm()
                .put("from", schedule.from().text())
                .put("until", schedule.until().text())
                .put("timezone", schedule.timezone());
    }
}
