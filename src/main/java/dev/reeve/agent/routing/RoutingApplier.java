package dev.reeve.agent.routing;

import dev.reeve.api.RouteInfo;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.linux.Errno;
import dev.reeve.host.tool.HelperProcesses;
import dev.reeve.host.tool.ReconcileLoop;
import dev.reeve.host.tool.UserNamespace;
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

    private boolean halted;

    RoutingApplier(
            UserNamespace userNamespace,
            RoutingNames names,
            String bootId,
            List<String> lanLinks,
            GatewayServices services,
            Router.Listener listener) {
        Path directory = userNamespace.capabilities().home().state().resolve("routing");
        this.listener = listener;
        store = new RoutingStore(directory, names);
        helpers = new HelperProcesses(userNamespace.capabilities(), directory, bootId, reconcileLoop::request);
        gateways = new GatewayReconciler(userNamespace, names, helpers, services);
        killSwitch = new KillSwitch(userNamespace, names, helpers, directory);
        reconciler = new RoutingReconciler(
                userNamespace,
                names,
                lanLinks,
                gateways,
                killSwitch,
                new BootKillSwitch(userNamespace, names, directory),
                new RoutingMonitor(userNamespace, reconcileLoop::request));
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
        EffectiveRoute lane = EffectiveRoute.find(
                EffectiveRoute.of(state, gateways::unavailableReason, Instant.now()), project, name);
        Map<String, StoredRouteState> notes = new TreeMap<>(state.notes());
        notes.put(
                lane.key(),
                notes.getOrDefault(lane.key(), StoredRouteState.NEW).withHold(on, lane.spec(), Instant.now()));
        RoutingState held = state.with(notes);
        store.store(held);
        state = held;
        return lane;
    }

    List<RouteInfo> routes() {
        return routes;
    }

    /** Returns the reason why the last pass failed. */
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
                if (allocation.service().project().equals(project) && !own.isEmpty()) {
                    faults.put(allocation.service().name(), String.join("; ", own));
                }
            }
        }
        return faults;
    }

    List<String> alerts() {
        List<String> alerts = new ArrayList<>();
        Stream.ofNullable(failure)
                .forEach(why -> alerts.add("The routes could not be applied: " + why + ". The agent keeps trying."));
        state.slots()
                .forEach(allocation -> gateways.faults(allocation)
                        .forEach(
                                fault -> alerts.add("In " + allocation.service().project() + ", " + fault + ".")));
        killSwitch
                .failure()
                .ifPresent(why -> alerts.add("The kill switch cannot update its flush-proof nftables table: " + why
                        + ". Its other layers still block traffic."));
        return alerts;
    }

    void halt() {
        lock.lock();
        try {
            halted = true;
            reconcile();
        } finally {
            lock.unlock();
        }
    }

    /** Runs one pass, and never throws. A failure is retried, and is reported as an alert. */
    void reconcile() {
        lock.lock();
        try {
            if (inUse) {
                storeBeforePass();
                record(reconciler.pass(state, halted));
                this.failure = null;
            }
        } catch (IOException failure) {
            if (!Errno.explain(failure).equals(this.failure)) {
                LOG.warn("cannot apply the routes, will retry: {}", Errno.explain(failure));
            }
            this.failure = Errno.explain(failure);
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
        } catch (IOException failure) {
            LOG.debug("cannot store the routes before the pass, will retry after it", failure);
        }
    }

    private void record(RoutingReconciler.Result result) throws IOException {
        Map<String, StoredRouteState> notes = new TreeMap<>();
        for (EffectiveRoute lane : result.routes()) {
            notes.put(lane.key(), lane.stored());
            if (!lane.stored()
                    .told()
                    .equals(state.notes()
                            .getOrDefault(lane.key(), StoredRouteState.NEW)
                            .told())) {
                listener.changed(
                        lane.allocation().service(),
                        "the route " + lane.spec().name() + " " + lane.stored().told());
            }
        }
        if (result.repaired()) {
            state.slots()
                    .forEach(allocation -> listener.changed(
                            allocation.service(),
                            "its routes' rules were changed by another tool, and have been restored"));
        }
        state = result.state().with(notes);
        routes = result.routes().stream()
                .map(lane -> reconciler.describe(lane, state))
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
        boolean failing = failure != null
                || state.slots().stream()
                        .anyMatch(allocation -> !gateways.faults(allocation).isEmpty());
        return routes.stream()
                .flatMap(route -> Stream.ofNullable(route.nextChange()))
                .map(change -> Duration.between(Instant.now(), change).plusMillis(1))
                .filter(left -> failure == null)
                .reduce(
                        failing ? GatewayReconciler.RETRY_PAUSE : RECHECK_PAUSE,
                        BinaryOperator.minBy(Comparator.naturalOrder()));
    }
}
