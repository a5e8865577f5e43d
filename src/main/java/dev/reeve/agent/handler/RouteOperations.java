package dev.reeve.agent.handler;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.reeve.agent.fetch.ProjectInstaller;
import dev.reeve.agent.routing.Router;
import dev.reeve.agent.routing.RoutingRequirements;
import dev.reeve.api.ChangeResult;
import dev.reeve.api.Progress;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.request.Reply;
import dev.reeve.api.request.RouteRequest;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.spec.Device;
import dev.reeve.manifest.spec.GatewaySpec;
import dev.reeve.manifest.spec.InstallSpec;
import dev.reeve.manifest.spec.RouteSpec;
import dev.reeve.manifest.spec.RoutingSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Answers requests about routes, and prepares and reports the routes of {@code up} and {@code down}. */
public record RouteOperations(Router router, RoutingRequirements requirements) {
    Reply answer(RouteRequest<?> request) throws IOException, InterruptedException {
        return switch (request) {
            case RouteRequest.ListRoutes list -> list.reply(router.list());
            case RouteRequest.SwitchRoute change ->
                change.reply(router.hold(change.project(), change.name(), change.on()));
        };
    }

    /** Refuses what this machine cannot do, and installs the helpers. With {@code onlyLookUp}, nothing is downloaded. */
    RoutingSpec prepare(Project project, ProjectInstaller installs, boolean onlyLookUp, Progress progress)
            throws IOException, InterruptedException {
        List<GatewaySpec> gateways = new ArrayList<>();
        for (GatewaySpec declared : project.routing().gateways()) {
            GatewaySpec gateway = requirements.withHelper(declared);
            requirements.check(gateway).ifPresent(objection -> {
                throw RefusedException.beforeAnyChange(
                        ErrorCode.UNAVAILABLE, declared.service() + " cannot be a gateway: " + objection);
            });
            InstallSpec install = gateway.install();
            if (install != null) {
                InstallSpec.Pin pin = installs.install(project, gateway.service(), install, onlyLookUp, progress);
                gateway = gateway.with(requireNonNull(gateway.helper()), install.withPin(pin));
            }
            gateways.add(gateway);
        }
        RoutingSpec routing = new RoutingSpec(gateways, project.routing().routes());
        if (!gateways.isEmpty()) {
            router.validate(project.name(), routing);
            requirements.warnings().forEach(warning -> progress.note("", "warning: " + warning));
        }
        return routing;
    }

    /** Reports how {@code routing} differs from the project's earlier routes. */
    static void reportChanges(RoutingSpec earlier, RoutingSpec routing, Progress progress) {
        Map<String, RouteSpec> before = new TreeMap<>();
        earlier.routes().forEach(route -> before.put(route.name(), route));
        for (RouteSpec route : routing.routes()) {
            RouteSpec former = before.remove(route.name());
            if (!route.equals(former)) {
                progress.note("", "route " + route.name() + ": " + (former == null ? "new" : "changed"));
            }
        }
        Set<Device> named = routing.routes().stream()
                .flatMap(route -> route.devices().stream())
                .collect(toSet());
        before.forEach((name, route) -> {
            boolean stillRouted = route.devices().stream().anyMatch(named::contains);
            progress.note("", "route " + name + ": removed" + (stillRouted ? "" : ", so its devices use the uplink"));
        });
    }

    /** Waits for the routes to follow a change, and reports them. A gateway that cannot start makes the change fail. */
    ChangeResult conclude(ChangeResult outcome, Progress progress) {
        List<ChangeResult.Failure> failures = new ArrayList<>(outcome.failures());
        Set<String> concerned =
                outcome.services().stream().map(ServiceStatus::name).collect(toSet());
        router.faults(outcome.project()).forEach((service, fault) -> {
            if (concerned.contains(service)) {
                failures.add(new ChangeResult.Failure(service, 1, "cannot carry its routes: " + fault, List.of()));
            }
        });
        router.latest().stream()
                .filter(route -> route.project().equals(outcome.project()) && concerned.contains(route.via()))
                .forEach(route -> progress.note("", "route " + route.name() + ": " + route.describe()));
        return outcome.withFailures(failures);
    }
}
