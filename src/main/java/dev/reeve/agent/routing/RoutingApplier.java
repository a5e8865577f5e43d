package dev.reeve.agent.routing;

import dev.reeve.api.RouteInfo;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.linux.Errno;
import dev.reeve.host.nftables.NetworkNamespace;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.host.tool.HelperProcesses;
import dev.reeve.host.tool.ReconcileLoop;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Holds the {@link RoutingState}, stores it, and reconciles the host with it on request and periodically. */
final class RoutingApplier {
    private static final Logger LOG = LoggerFactory.getLogger(RoutingApplier.class);

    /** The longest time that a jump of the wall clock, or a change without a kernel event, goes unnoticed. */
    private static final Duration RECHECK_PAUSE = Duration.ofSeconds(20);

    private static final Duration MIN_PAUSE = Duration.ofMillis(100);
    private static final Duration UNUSED_PAUSE = Duration.ofDays(1);

    private final RoutingStore store;
    private final HelperProcesses helpers;
    private final GatewayReconciler gateways;
    private final KillSwitch killSwitch;
    private final RoutingReconciler reconciler;
    private final Router.Listener listener;
    private final ReentrantLock lock = new ReentrantLock(true);
    private final ReconcileLoop reconcileLoop = new ReconcileLoop("routes", MIN_PAUSE);

    private volatile RoutingState state = RoutingState.EMPTY;
    private volatile List<RouteInfo> routes = List.of();
    private volatile @Nullable String failure;

    /** Whether the host may have any of this agent's routing rules, interfaces or programs. */
    private volatile boolean inUse;

    private volatile boolean halted;

    RoutingApplier(
            NetworkNamespace host,
            RoutingNames names,
            String bootId,
            List<String> lanLinks,
            GatewayServices services,
            Router.Listener listener) {
        HostCapabilities capabilities = host.userNamespace().capabilities();
        Path directory = capabilities.home().state().resolve("routing");
        this.listener = listener;
        store = new RoutingStore(directory, names);
        helpers = new HelperProcesses(capabilities, directory, bootId, reconcileLoop::request);
        gateways = new GatewayReconciler(host, names, helpers, services);
        killSwitch = new KillSwitch(host, names, helpers, directory);
        reconciler =
                new RoutingReconciler(host, names, lanLinks, gateways, killSwitch, helpers, reconcileLoop::request);
    }

    /** Loads the stored state, applies the declarations that it lacks, and adopts the running programs. */
    void recover(RouteDeclarations declarations) throws IOException {
        Optional<RoutingState> stored = store.load();
        state = declarations.replayOn(stored.orElse(RoutingState.EMPTY), Instant.now());
        if (stored.isPresent() || !state.projects().isEmpty()) {
            helpers.recover();
            adopt(state);
        }
    }

    RoutingState state() {
        return state;
    }

    RoutingState observed(RoutingState allocated, HostRoutingSnapshot snapshot) {
        return reconciler.observed(allocated, snapshot);
    }

    /** Runs {@code work} while no pass and no other change can run. */
    <T> T exclusively(BackgroundTasks.Work<T> work) throws IOException, InterruptedException {
        lock.lockInterruptibly();
        try {
            return work.run();
        } finally {
            lock.unlock();
        }
    }

    /** Replaces the state, and requests a pass. Once the agent runs, call this only {@link #exclusively}. */
    void adopt(RoutingState changed) {
        state = changed;
        inUse = true;
        requestPass();
        reconcileLoop.start(() -> inUse ? pause() : UNUSED_PAUSE, _ -> reconcile());
    }

    void requestPass() {
        reconcileLoop.request();
    }

    /** Stores a pause or a resume, and returns the route. Call this only {@link #exclusively}. */
    EffectiveRoute hold(@Nullable String project, String name, boolean on) throws IOException {
        EffectiveRoute route = EffectiveRoute.find(
                EffectiveRoute.of(state, gateways::unavailableReason, Instant.now()), project, name);
        Map<String, StoredRouteState> routeStates = new TreeMap<>(state.notes());
        routeStates.put(route.key(), state.routeState(route.key()).withHold(on, route.spec(), Instant.now()));
        RoutingState held = state.with(routeStates);
        store.store(held);
        state = held;
        return route;
    }

    List<RouteInfo> routes() {
        return routes;
    }

    Optional<String> failure() {
        return Optional.ofNullable(failure);
    }

    Map<String, String> faults(String project) {
        Map<String, String> faults = new TreeMap<>();
        if (state.projects().containsKey(project)) {
            gateways.resetBackoff();
            reconcile();
            for (GatewayAllocation allocation : state.slots()) {
                List<String> own = Stream.concat(Stream.ofNullable(failure), gateways.faults(allocation).stream())
                        .toList();
                if (allocation.project().equals(project) && !own.isEmpty()) {
                    faults.put(allocation.service().name(), String.join("; ", own));
                }
            }
        }
        return faults;
    }

    List<String> alerts() {
        List<String> alerts = new ArrayList<>();
        failure().ifPresent(why -> alerts.add("The routes could not be applied: " + why + ". The agent keeps trying."));
        for (GatewayAllocation allocation : state.slots()) {
            gateways.faults(allocation).forEach(fault -> alerts.add("In " + allocation.project() + ", " + fault + "."));
        }
        killSwitch
                .failure()
                .ifPresent(why -> alerts.add("The kill switch cannot update its flush-proof nftables table: " + why
                        + ". Its other layers still block traffic."));
        return alerts;
    }

    void halt() {
        halted = true;
        reconcile();
    }

    /** Runs one pass, and never throws. A failure is retried, and is reported as an alert. */
    void reconcile() {
        lock.lock();
        try {
            if (inUse) {
                storeBeforePass();
                record(reconciler.pass(state, halted));
                failure = null;
            }
        } catch (IOException cause) {
            String why = Errno.explain(cause);
            if (!why.equals(failure)) {
                LOG.warn("cannot apply the routes, will retry: {}", why);
            }
            failure = why;
        } catch (InterruptedException callerHasGone) {
            reconcileLoop.request();
            Thread.currentThread().interrupt();
        } finally {
            lock.unlock();
        }
    }

    /** Stores the rules for the next boot even if the pass fails. A full disk must not prevent blocking. */
    private void storeBeforePass() {
        try {
            if (!state.projects().isEmpty()) {
                store.store(state);
            }
        } catch (IOException cause) {
            LOG.debug("cannot store the routes before the pass, will retry after it", cause);
        }
    }

    private void record(RoutingReconciler.Result result) throws IOException {
        Map<String, StoredRouteState> routeStates = new TreeMap<>();
        for (EffectiveRoute route : result.routes()) {
            routeStates.put(route.key(), route.stored());
            String summary = route.stored().told();
            if (!summary.equals(state.routeState(route.key()).told())) {
                String message = "the route " + route.spec().name() + " " + summary;
                listener.changed(route.allocation().service(), message);
            }
        }
        if (result.repaired()) {
            String message = "its routes' rules were changed by another tool, and have been restored";
            state.slots().forEach(allocation -> listener.changed(allocation.service(), message));
        }
        state = result.state().with(routeStates);
        routes = result.routes().stream()
                .map(route -> reconciler.describe(route, state))
                .toList();
        if (state.projects().isEmpty()) {
            store.clear();
            state = RoutingState.EMPTY;
            inUse = false;
        } else {
            store.store(state);
        }
    }

    private Duration pause() {
        if (failure != null) {
            return GatewayReconciler.RETRY_PAUSE;
        }
        boolean failing = state.slots().stream()
                .anyMatch(allocation -> !gateways.faults(allocation).isEmpty());
        Duration longest = failing ? GatewayReconciler.RETRY_PAUSE : RECHECK_PAUSE;
        return routes.stream()
                .flatMap(route -> Stream.ofNullable(route.nextChange()))
                .map(change -> Duration.between(Instant.now(), change).plusMillis(1))
                .reduce(longest, BinaryOperator.minBy(Comparator.naturalOrder()));
    }
}
