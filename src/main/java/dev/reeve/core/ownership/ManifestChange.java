package dev.reeve.core.ownership;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.manifest.ProjectOutline;
import dev.reeve.manifest.spec.Device;
import dev.reeve.manifest.spec.GatewaySpec;
import dev.reeve.manifest.spec.RouteSpec;
import dev.reeve.manifest.spec.RoutingSpec;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Compares the files that an {@code up} read with the project's previous files, and decides what to remove. It removes
 * only services and routes whose source file was read again.
 */
public final class ManifestChange {
    /**
     * A service that the files no longer define, but that is not removed.
     *
     * @param file the file that it came from; null if unknown
     * @param neededBy the orphan that depends on it, if that is the only reason to keep it
     */
    public record Orphan(
            String service,
            @Nullable String file,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            String neededBy) {
        public String reason() {
            if (neededBy != null) {
                return neededBy + " depends on it";
            }
            return file == null
                    ? "the file that it came from is not on record"
                    : "it came from " + file + ", which was not read";
        }
    }

    /**
     * What the command may remove.
     *
     * @param whole false if the command names services, in which case it removes none
     * @param removeOrphans whether to remove everything that the files do not define
     * @param replacesManifest whether the new first file replaces the previous one, even if its name differs
     */
    public record Scope(boolean whole, boolean removeOrphans, boolean replacesManifest) {}

    private final ProjectOutline former;
    private final ProjectOutline next;
    private final Scope scope;
    private final boolean moved;

    /** The goals of the services that the files do not define, by name. */
    private final Map<String, Goal> undefined = new TreeMap<>();

    /** Maps each service that would otherwise be removed to an orphan that depends on it. */
    private final Map<String, String> needed = new HashMap<>();

    public ManifestChange(@Nullable ProjectOutline former, ProjectOutline next, List<Goal> goals, Scope scope) {
        this.former = requireNonNullElse(former, next);
        this.next = next;
        this.scope = scope;
        // If the manifest was one of the previous files, the project has not moved: earlier files were left out.
        moved = !this.former.files().contains(next.manifest())
                && !this.former.services().containsValue(next.manifest());
        goals.stream()
                .filter(goal ->
                        goal.desire() != Goal.Desire.REMOVED && !next.services().containsKey(goal.name()))
                .forEach(goal -> undefined.put(goal.name(), goal));
        keepDependencies();
    }

    private void keepDependencies() {
        Deque<String> staying = new ArrayDeque<>(remaining().toList());
        while (!staying.isEmpty()) {
            String service = staying.remove();
            for (String dependency :
                    requireNonNull(undefined.get(service)).spec().dependencyNames()) {
                if (undefined.containsKey(dependency) && !stays(dependency)) {
                    needed.put(dependency, service);
                    staying.add(dependency);
                }
            }
        }
    }

    public boolean stays(String service) {
        return !scope.whole()
                || needed.containsKey(service)
                || next.services().containsKey(service)
                || isFromUnreadFile(former.services().get(service));
    }

    public List<Orphan> orphans() {
        return remaining()
                .filter(_ -> scope.whole())
                .map(service -> {
                    String file = fileOf(service);
                    return new Orphan(service, file.isEmpty() ? null : file, needed.get(service));
                })
                .toList();
    }

    /** Returns {@code declared} plus the routes and gateways that are kept because their files were not read. */
    public RoutingSpec routing(RoutingSpec before, RoutingSpec declared) {
        Set<String> names = declared.routes().stream().map(RouteSpec::name).collect(toSet());
        Set<Device> devices = declared.routes().stream()
                .flatMap(route -> route.devices().stream())
                .collect(toSet());
        List<RouteSpec> routes = new ArrayList<>(declared.routes());
        for (RouteSpec route : before.routes()) {
            // If the files now put a device on another route, that takes precedence.
            List<Device> rest = route.devices().stream()
                    .filter(device -> !devices.contains(device))
                    .toList();
            if (!names.contains(route.name())
                    && isFromUnreadFile(former.routes().get(route.name()))
                    && stays(route.via())
                    && !rest.isEmpty()) {
                routes.add(new RouteSpec(
                        route.name(), rest, route.via(), route.schedule(), route.onFailure(), route.whenOff()));
            }
        }
        List<GatewaySpec> gateways = new ArrayList<>(declared.gateways());
        for (GatewaySpec gateway : before.gateways()) {
            String service = gateway.service();
            boolean kept = needed.containsKey(service)
                    || isFromUnreadFile(former.services().get(service));
            boolean used = routes.stream().anyMatch(route -> route.via().equals(service));
            boolean listed = gateways.stream().anyMatch(other -> other.service().equals(service));
            if (!listed && (used || (kept && undefined.containsKey(service)))) {
                gateways.add(gateway);
            }
        }
        return new RoutingSpec(gateways, routes);
    }

    /** Returns the outline to store: the new one, plus the source files of the services and routes that are kept. */
    public ProjectOutline outline(RoutingSpec routing) {
        Map<String, String> services = new TreeMap<>(next.services());
        remaining().forEach(service -> services.put(service, fileOf(service)));
        Map<String, String> routes = new TreeMap<>(next.routes());
        for (RouteSpec route : routing.routes()) {
            routes.putIfAbsent(route.name(), currentPath(former.routes().get(route.name())));
        }
        return new ProjectOutline(next.manifest(), next.files(), services, routes, next.volumes());
    }

    /** Returns the services that are kept although the files do not define them. */
    private Stream<String> remaining() {
        return undefined.keySet().stream().filter(this::stays);
    }

    private String fileOf(String service) {
        return currentPath(former.services().get(service));
    }

    private boolean isFromUnreadFile(@Nullable String source) {
        return !scope.removeOrphans() && !next.files().contains(currentPath(source));
    }

    /** Returns a previous file's current path. It differs after a move, or a deployment from another machine. */
    private String currentPath(@Nullable String source) {
        if (source == null || source.isEmpty()) {
            return "";
        }
        if (!moved || next.files().contains(source)) {
            return source;
        }
        if (scope.replacesManifest() && source.equals(former.manifest())) {
            return next.manifest();
        }
        Path relative = former.directory().relativize(Path.of(source));
        return next.directory().resolve(relative).normalize().toString();
    }
}
