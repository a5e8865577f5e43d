package dev.reeve.routing;

import static java.util.Objects.requireNonNull;

import dev.reeve.json.Json;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.lifecycle.ServiceId;
import dev.reeve.linux.Errno;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.Routing;
import dev.reeve.realm.Helpers;
import dev.reeve.realm.Mender;
import dev.reeve.realm.Realm;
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

/** The agent's routes. Each operation changes the {@link Book}, and then has the host follow. With none, it does nothing. */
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

    private final Realm realm;
    private final Naming naming;
    private final Shelf shelf;
    private final Helpers helpers;
    private final Services services;
    private final Gateways gateways;
    private final Fence fence;
    private final Enforcement enforcement;
    private final Listener listener;
    private final Declarations declarations = new Declarations();
    /** Taken before {@link #changing}. It keeps declarations in the order of their commits. */
    private final ReentrantLock declaring = new ReentrantLock(true);

    private final ReentrantLock changing = new ReentrantLock(true);
    private final Mender mender = new Mender("routes", LEAST_PAUSE);
    private volatile Book book = Book.EMPTY;
    private volatile List<RouteInfo> routes = List.of();
    private volatile @Nullable String trouble;
    private volatile long awaitedSerial;
    /** Whether the host may have anything of it. */
    private volatile boolean inUse;

    private boolean halted;

    /** {@code agent} is six or more hexadecimal digits that no other agent of the machine has. */
    public Router(
            Realm realm,
            String agent,
            String bootId,
            List<String> lanLinks,
            Function<InstanceId, Optional<String>> addresses,
            Listener listener) {
        Path folder = realm.facilities().home().state().resolve("routing");
        this.realm = realm;
        this.listener = listener;
        naming = new Naming(agent.substring(agent.length() - 6));
        shelf = new Shelf(folder, naming);
        helpers = new Helpers(realm.facilities(), folder, bootId, mender::doubt);
        services = new Services(addresses);
        gateways = new Gateways(realm, naming, helpers, services);
        fence = new Fence(realm, naming, helpers, folder);
        enforcement = new Enforcement(
                realm,
                naming,
                lanLinks,
                gateways,
                fence,
                new BootFence(realm, naming, folder),
                new Lookout(realm, mender::doubt));
    }

    /**
     * Applies the store's declarations that a crash kept from the book, and adopts the gateways. Call it when every
     * instance has been {@linkplain #see seen}.
     */
    public void recover(Collection<String> storedDeclarations) throws IOException {
        Optional<Book> stored = shelf.load();
        declarations.load(storedDeclarations);
        book = declarations.replayOn(stored.orElse(Book.EMPTY), Instant.now());
        if (stored.isPresent() || !book.projects().isEmpty()) {
            helpers.recover();
            watch();
        }
    }

    /** Returns at once. */
    public void see(InstanceView view) {
        if (view.id().replica() == 1
                && services.see(view)
                && isGateway(view.id().service())) {
            mender.doubt();
        }
    }

    private boolean isGateway(ServiceId service) {
        return book.slots().stream().anyMatch(slot -> slot.service().equals(service));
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

    public Routing declared(String project) {
        return book.projects().getOrDefault(project, Routing.NONE);
    }

    /** The folders of the programs that gateways have from the installer. */
    public Stream<String> programs() {
        return book.projects().values().stream()
                .flatMap(routing -> routing.gateways().stream())
                .flatMap(gateway -> Stream.ofNullable(gateway.install()))
                .map(install -> requireNonNull(install.pin()).folder());
    }

    /** Throws {@link RefusedException} for what {@link #declare} would refuse. */
    public void rehearse(String project, Routing routing) throws IOException, InterruptedException {
        Book _ = allocate(project, routing);
    }

    /**
     * Replaces all that the project had, together with what else {@code commit} stores. Whatever can refuse the routes
     * comes before the commit, and nothing after it fails or is interrupted.
     */
    public <T> T declare(String project, Routing routing, Commit<T> commit) throws IOException, InterruptedException {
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
        Book declared = book;
        if (declared.serial() > awaitedSerial) {
            try {
                Sightings.seek(declared);
                settle();
                awaitedSerial = declared.serial();
            } catch (InterruptedException callerHasGone) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** No pass runs meanwhile, so none judges the new goals' services by the old routes. */
    private <T> T commitAndAdopt(String project, Routing routing, Commit<T> commit)
            throws IOException, InterruptedException {
        changing.lockInterruptibly();
        try {
            Book allocated = allocate(project, routing);
            Declaration declaration = declarations.next(project, allocated, Instant.now());
            T result = commit.run(Optional.of(Json.write(declaration)));
            declarations.add(declaration);
            book = allocated.with(declaration, Instant.now());
            watch();
            return result;
        } finally {
            changing.unlock();
        }
    }

    private Book allocate(String project, Routing routing) throws IOException, InterruptedException {
        if (routing.equals(Routing.NONE)) {
            // A removal needs nothing of the host, whose tools may be gone.
            return book.with(new Declaration(book.serial(), project, routing, List.of()), Instant.now());
        }
        Survey survey = Survey.take(realm);
        try {
            return enforcement.observed(
                    new Allocator(book, survey, naming).declare(project, routing, Instant.now()), survey);
        } catch (InvalidValueException taken) {
            throw new RefusedException(RefusedException.Kind.CONFLICT, requireNonNull(taken.getMessage()));
        }
    }

    /** Switches a route on or off until its schedule's next change. {@code project} is null for any. */
    public RouteInfo hold(@Nullable String project, String name, boolean on) throws IOException, InterruptedException {
        changing.lockInterruptibly();
        try {
            Lane lane = Lane.named(Lane.of(book, gateways::trouble, Instant.now()), project, name);
            Map<String, Note> notes = new TreeMap<>(book.notes());
            notes.put(lane.key(), notes.getOrDefault(lane.key(), Note.NEW).holding(on, lane.route(), Instant.now()));
            Book held = book.with(notes);
            shelf.store(held);
            book = held;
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
        if (book.projects().containsKey(project)) {
            gateways.hurry();
            settle();
            for (Slot slot : book.slots()) {
                List<String> own = Stream.concat(Stream.ofNullable(trouble), gateways.faults(slot).stream())
                        .toList();
                if (slot.service().project().equals(project) && !own.isEmpty()) {
                    faults.put(slot.service().name(), String.join("; ", own));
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
        book.slots()
                .forEach(slot -> gateways.faults(slot)
                        .forEach(fault -> alerts.add("In " + slot.service().project() + ", " + fault + ".")));
        fence.trouble()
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
                record(enforcement.pass(book, halted));
                trouble = null;
            }
        } catch (IOException failure) {
            if (!Errno.explain(failure).equals(trouble)) {
                LOG.warn("cannot put the routes right yet: {}", Errno.explain(failure));
            }
            trouble = Errno.explain(failure);
        } catch (InterruptedException callerHasGone) {
            mender.doubt();
            Thread.currentThread().interrupt();
        } finally {
            changing.unlock();
        }
    }

    /** For the early-boot unit, even if the pass fails. A full disk must not keep the kernel from blocking. */
    private void storeBook() {
        try {
            if (!book.projects().isEmpty()) {
                shelf.store(book);
            }
        } catch (IOException failure) {
            LOG.debug("cannot store the routes before the pass, whose end tries again", failure);
        }
    }

    private void record(Enforcement.Result result) throws IOException {
        Map<String, Note> notes = new TreeMap<>();
        for (Lane lane : result.lanes()) {
            notes.put(lane.key(), lane.note());
            if (!lane.note()
                    .told()
                    .equals(book.notes().getOrDefault(lane.key(), Note.NEW).told())) {
                listener.changed(
                        lane.slot().service(),
                        "the route " + lane.route().name() + " " + lane.note().told());
            }
        }
        if (result.repaired()) {
            book.slots()
                    .forEach(slot -> listener.changed(
                            slot.service(), "its routes' rules were changed by another tool, and are back"));
        }
        book = result.book().with(notes);
        routes = result.lanes().stream()
                .map(lane -> enforcement.describe(lane, book))
                .toList();
        if (book.projects().isEmpty()) {
            shelf.clear();
            book = Book.EMPTY;
            inUse = false;
        } else {
            shelf.store(book);
        }
    }

    private void watch() {
        inUse = true;
        mender.doubt();
        mender.start(() -> inUse ? pause() : UNUSED_PAUSE, _ -> settle());
    }

    private Duration pause() {
        boolean failing = trouble != null
                || book.slots().stream().anyMatch(slot -> !gateways.faults(slot).isEmpty());
        return routes.stream()
                .flatMap(route -> Stream.ofNullable(route.nextChange()))
                .map(change -> Duration.between(Instant.now(), change).plusMillis(1))
                .filter(left -> trouble == null)
                .reduce(
                        failing ? Gateways.RETRY_PAUSE : RECHECK_PAUSE,
                        BinaryOperator.minBy(Comparator.naturalOrder()));
    }
}
