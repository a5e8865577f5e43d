package dev.reeve.agent.routing;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.RouteInfo;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Errno;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.core.lifecycle.ServiceId;
import dev.reeve.host.tool.HelperProcesses;
import dev.reeve.host.tool.ReconcileLoop;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.RoutingSpec;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The agent's routes. Each operation changes the {@link RoutingState}, and then has the host follow. With none, it does nothing. */
public final class Router {
    private static final Logger LOG = LoggerFactory.getLogger(Router.class);
    /** The longest that a jump of the wall clock, or a change that the kernel did not tell of, goes unnoticed. */
    private static final Duration RECHECK_PAUSE = Duration.ofSeconds(20);

    private static final Duration LEAST_PAUSE = Duration.ofMillis(100);
    private static final Duration UNUSED_PAUSE = Duration.ofDays(1);

    /** Hears of each change of a route, with the service that it goes through. */
    public interface Listener {
        void changed(ServiceId via, String message);
    }

    /** The transaction in which a command stores its goals. */
    public interface Commit<T> {
        /** Stores {@code declaration}, if there is one, as the project's routes. If this throws, nothing was stored. */
        T run(Optional<String> declaration) throws IOException, InterruptedException;
    }

    private final UserNamespace userNamespace;
    private final RoutingNames names;
    private final RoutingStore store;
    private final HelperProcesses helpers;
    private final GatewayServices services;
    private final GatewayReconciler gateways;
    private final KillSwitch killSwitch;
    private final RoutingReconciler reconciler;
    private final Listener listener;
    private final RouteDeclarations declarations = new RouteDeclarations();
    /** Taken before {@link #changing}. It keeps declarations in the order of their commits. */
    private final ReentrantLock declaring = new ReentrantLock(true);

    private final ReentrantLock changing = new ReentrantLock(true);
    private final ReconcileLoop reconcileLoop = new ReconcileLoop("routes", LEAST_PAUSE);
    private volatile RoutingState state = RoutingState.EMPTY;
    private volatile List<RouteInfo> routes = List.of();
    private volatile @Nullable String trouble;
    private volatile long awaitedSerial;
    /** Whether the host may have anything of it. */
    private volatile boolean inUse;

    private boolean halted;

    /** {@code agent} is six or more hexadecimal digits that no other agent of the machine has. */
    public Router(
            UserNamespace userNamespace,
            String agent,
            String bootId,
            List<String> lanLinks,
            Function<InstanceId, Optional<String>> addresses,
            Listener listener) {
        Path directory = userNamespace.facilities().home().state().resolve("routing");
        this.userNamespace = userNamespace;
        this.listener = listener;
        names = new RoutingNames(agent.substring(agent.length() - 6));
        store = new RoutingStore(directory, names);
        helpers = new HelperProcesses(userNamespace.facilities(), directory, bootId, reconcileLoop::doubt);
        services = new GatewayServices(addresses);
        gateways = new GatewayReconciler(userNamespace, names, helpers, services);
        killSwitch = new KillSwitch(userNamespace, names, helpers, directory);
        reconciler = new RoutingReconciler(
                userNamespace,
                names,
                lanLinks,
                gateways,
                killSwitch,
                new BootKillSwitch(userNamespace, names, directory),
                new RoutingMonitor(userNamespace, reconcileLoop::doubt));
    }

    /**
     * Applies the store's declarations that a crash kept from the book, and adopts the gateways. Call it when every
     * instance has been {@linkplain #see seen}.
     */
    public void recover(Collection<String> storedDeclarations) throws IOException {
        Optional<RoutingState> stored = store.load();
        declarations.load(storedDeclarations);
        state = declarations.replayOn(stored.orElse(RoutingState.EMPTY), Instant.now());
        if (stored.isPresent() || !state.projects().isEmpty()) {
            helpers.recover();
            watch();
        }
    }

    /** Returns at once. */
    public void see(InstanceView view) {
        if (view.id().replica() == 1
                && services.see(view)
                && isGateway(view.id().service())) {
            reconcileLoop.doubt();
        }
    }

    private boolean isGateway(ServiceId service) {
        return state.slots().stream()
                .anyMatch(allocation -> allocation.service().equals(service));
    }

    /** Returns at once, and runs {@code stop} when the instance's routes are blocked and its gateway has gone. */
    public void beforeStopping(InstanceId id, Runnable stop) {
        if (!isGateway(id.service())) {
            stop.run();
            return;
        }
        Thread.startVirtualThread(() -> {
            settle();
            stop.run();
        });
    }

    public RoutingSpec declared(String project) {
        return state.projects().getOrDefault(project, RoutingSpec.NONE);
    }

    /** The directories of the programs that gateways have from the installer. */
    public Stream<String> programs() {
        return state.projects().values().stream()
                .flatMap(routing -> routing.gateways().stream())
                .flatMap(gateway -> Stream.ofNullable(gateway.install()))
                .map(install -> requireNonNull(install.pin()).folder());
    }

    /** Throws {@link RefusedException} for what {@link #declare} would refuse. */
    public void rehearse(String project, RoutingSpec routing) throws IOException, InterruptedException {
        RoutingState _ = allocate(project, routing);
    }

    /**
     * Replaces all that the project had, together with what else {@code commit} stores. Whatever can refuse the routes
     * comes before the commit, and nothing after it fails or is interrupted.
     */
    public <T> T declare(String project, RoutingSpec routing, Commit<T> commit)
            throws IOException, InterruptedException {
        declaring.lockInterruptibly();
        try {
            return routing.equals(declared(project)) && routing.equals(declarations.routingOf(project))
                    ? commit.run(Optional.empty())
                    : commitAndAdopt(project, routing, commit);
        } finally {
            declaring.unlock();
        }
    }

    /** Returns once the host has followed what was declared, or failed to. An interrupt ends only the wait. */
    public void awaitDeclared() {
        RoutingState declared = state;
        if (declared.serial() > awaitedSerial) {
            try {
                KnownDevices.seek(declared);
                settle();
                awaitedSerial = declared.serial();
            } catch (InterruptedException callerHasGone) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** No pass runs meanwhile, so none judges the new goals' services by the old routes. */
    private <T> T commitAndAdopt(String project, RoutingSpec routing, Commit<T> commit)
            throws IOException, InterruptedException {
        changing.lockInterruptibly();
        try {
            RoutingState allocated = allocate(project, routing);
            RouteDeclaration declaration = declarations.next(project, allocated, Instant.now());
            T result = commit.run(Optional.of(Json.write(declaration)));
            declarations.add(declaration);
            state = allocated.with(declaration, Instant.now());
            watch();
            return result;
        } finally {
            changing.unlock();
        }
    }

    private RoutingState allocate(String project, RoutingSpec routing) throws IOException, InterruptedException {
        if (routing.equals(RoutingSpec.NONE)) {
            // A removal needs nothing of the host, whose tools may be gone.
            return state.with(new RouteDeclaration(state.serial(), project, routing, List.of()), Instant.now());
        }
        HostRoutingSnapshot snapshot = HostRoutingSnapshot.take(userNamespace);
        try {
            return reconciler.observed(
                    new GatewayAllocator(state, snapshot, names).declare(project, routing, Instant.now()), snapshot);
        } catch (InvalidValueException taken) {
            throw new RefusedException(ErrorCode.CONFLICT, requireNonNull(taken.getMessage()));
        }
    }

    /** Switches a route on or off until its schedule's next change. {@code project} is null for any. */
    public RouteInfo hold(@Nullable String project, String name, boolean on) throws IOException, InterruptedException {
        changing.lockInterruptibly();
        try {
            EffectiveRoute lane =
                    EffectiveRoute.named(EffectiveRoute.of(state, gateways::trouble, Instant.now()), project, name);
            Map<String, StoredRouteState> notes = new TreeMap<>(state.notes());
            notes.put(
                    lane.key(),
                    notes.getOrDefault(lane.key(), StoredRouteState.NEW).holding(on, lane.route(), Instant.now()));
            RoutingState held = state.with(notes);
            store.store(held);
            state = held;
            return list().stream()
                    .filter(route -> route.project().equals(lane.project())
                            && route.name().equals(name))
                    .findFirst()
                    .orElseThrow();
        } finally {
            changing.unlock();
        }
    }

    /** As they are now. Throws if the kernel could not be told. */
    public List<RouteInfo> list() throws IOException {
        settle();
        if (trouble != null) {
            throw new IOException("the routes are not as they should be: " + trouble);
        }
        return routes;
    }

    /** As they were at the last look. */
    public List<RouteInfo> latest() {
        return routes;
    }

    /** Tries at once what has failed. Returns what is then wrong with a project's gateways, by service. */
    public Map<String, String> faults(String project) {
        Map<String, String> faults = new TreeMap<>();
        if (state.projects().containsKey(project)) {
            gateways.hurry();
            settle();
            for (GatewayAllocation allocation : state.slots()) {
                List<String> own = Stream.concat(Stream.ofNullable(trouble), gateways.faults(allocation).stream())
                        .toList();
                if (allocation.service().project().equals(project) && !own.isEmpty()) {
                    faults.put(allocation.service().name(), String.join("; ", own));
                }
            }
        }
        return faults;
    }

    public List<String> alerts() {
        List<String> alerts = new ArrayList<>();
        Stream.ofNullable(trouble)
                .forEach(why ->
                        alerts.add("The routes are not as they should be: " + why + ". The agent goes on trying."));
        state.slots()
                .forEach(allocation -> gateways.faults(allocation)
                        .forEach(
                                fault -> alerts.add("In " + allocation.service().project() + ", " + fault + ".")));
        killSwitch
                .trouble()
                .ifPresent(why -> alerts.add("The kill switch cannot renew its table that is safe from a flush: " + why
                        + ". Its other layers hold."));
        return alerts;
    }

    /** Ends the gateways' programs, once the services have stopped. Every layer of the kill switch stays. */
    public void halt() {
        changing.lock();
        try {
            halted = true;
            settle();
        } finally {
            changing.unlock();
        }
    }

    /** Never fails: what the host refuses is tried again, and shows as an alert. */
    private void settle() {
        changing.lock();
        try {
            if (inUse) {
                storeBook();
                record(reconciler.pass(state, halted));
                trouble = null;
            }
        } catch (IOException failure) {
            if (!Errno.explain(failure).equals(trouble)) {
                LOG.warn("cannot put the routes right yet: {}", Errno.explain(failure));
            }
            trouble = Errno.explain(failure);
        } catch (InterruptedException callerHasGone) {
            reconcileLoop.doubt();
            Thread.currentThread().interrupt();
        } finally {
            changing.unlock();
        }
    }

    /** For the early-boot unit, even if the pass fails. A full disk must not keep the kernel from blocking. */
    private void storeBook() {
        try {
            if (!state.projects().isEmpty()) {
                store.store(state);
            }
        } catch (IOException failure) {
            LOG.debug("cannot store the routes before the pass, whose end tries again", failure);
        }
    }

    private void record(RoutingReconciler.Result result) throws IOException {
        Map<String, StoredRouteState> notes = new TreeMap<>();
        for (EffectiveRoute lane : result.lanes()) {
            notes.put(lane.key(), lane.note());
            if (!lane.note()
                    .told()
                    .equals(state.notes()
                            .getOrDefault(lane.key(), StoredRouteState.NEW)
                            .told())) {
                listener.changed(
                        lane.allocation().service(),
                        "the route " + lane.route().name() + " " + lane.note().told());
            }
        }
        if (result.repaired()) {
            state.slots()
                    .forEach(allocation -> listener.changed(
                            allocation.service(), "its routes' rules were changed by another tool, and are back"));
        }
        state = result.state().with(notes);
        routes = result.lanes().stream()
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

    private void watch() {
        inUse = true;
        reconcileLoop.doubt();
        reconcileLoop.start(() -> inUse ? pause() : UNUSED_PAUSE, _ -> settle());
    }

    private Duration pause() {
        boolean failing = trouble != null
                || state.slots().stream()
                        .anyMatch(allocation -> !gateways.faults(allocation).isEmpty());
        return routes.stream()
                .flatMap(route -> Stream.ofNullable(route.nextChange()))
                .map(change -> Duration.between(Instant.now(), change).plusMillis(1))
                .filter(left -> trouble == null)
                .reduce(
                        failing ? GatewayReconciler.RETRY_PAUSE : RECHECK_PAUSE,
                        BinaryOperator.minBy(Comparator.naturalOrder()));
    }
}
