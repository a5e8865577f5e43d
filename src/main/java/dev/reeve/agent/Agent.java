package dev.reeve.agent;

import dev.reeve.agent.http.ApiServer;
import dev.reeve.agent.http.MetricsServer;
import dev.reeve.agent.store.Store;
import dev.reeve.api.Actor;
import dev.reeve.api.AgentApi;
import dev.reeve.api.AgentInfo;
import dev.reeve.api.CommandRunner;
import dev.reeve.api.Event;
import dev.reeve.api.LocalHost;
import dev.reeve.daemon.AgentEnvironment;
import dev.reeve.daemon.Build;
import dev.reeve.daemon.DaemonControl;
import dev.reeve.daemon.DaemonFiles;
import dev.reeve.daemon.DaemonProcess;
import dev.reeve.daemon.Home;
import dev.reeve.daemon.Keeper;
import dev.reeve.daemon.KeeperLink;
import dev.reeve.daemon.Units;
import dev.reeve.download.DownloadEnvironment;
import dev.reeve.image.Images;
import dev.reeve.install.Installer;
import dev.reeve.json.Json;
import dev.reeve.lifecycle.Effect;
import dev.reeve.lifecycle.Found;
import dev.reeve.lifecycle.Goal;
import dev.reeve.lifecycle.Memory;
import dev.reeve.lifecycle.Moment;
import dev.reeve.linux.Descriptors;
import dev.reeve.linux.Errno;
import dev.reeve.linux.Self;
import dev.reeve.logs.LogFolders;
import dev.reeve.manifest.Settings;
import dev.reeve.manifest.spec.Endpoint;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Ulimit;
import dev.reeve.network.Networks;
import dev.reeve.node.Membership;
import dev.reeve.node.Meshing;
import dev.reeve.preflight.Finding;
import dev.reeve.preflight.HostChecks;
import dev.reeve.preflight.Reservations;
import dev.reeve.realm.Realm;
import dev.reeve.realm.Tools;
import dev.reeve.routing.Router;
import dev.reeve.routing.RoutingNeeds;
import dev.reeve.runtime.ServiceRuntime;
import dev.reeve.runtime.container.ContainerDriver;
import dev.reeve.runtime.microvm.MicrovmDriver;
import dev.reeve.runtime.process.ProcessDriver;
import dev.reeve.runtime.shim.Facilities;
import dev.reeve.runtime.shim.ShimRuntime;
import dev.reeve.runtime.tenant.Tenancies;
import dev.reeve.secret.Sealer;
import dev.reeve.vm.Machines;
import dev.reeve.volume.Volumes;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Wires an agent together, in the order in which its parts start. */
public final class Agent implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Agent.class);

    /**
     * How an agent runs.
     *
     * @param detached whether a {@link Keeper} started it, and waits for its word
     * @param held whether it leaves booting services to the first change, because the command that needs it may make none
     * @param restarted whether the keeper started it after a crash
     * @param environment by {@link AgentEnvironment}
     */
    public record Options(
            Home home,
            Build build,
            boolean detached,
            boolean held,
            boolean restarted,
            Map<String, String> environment) {}

    private final DaemonProcess daemon;
    private final Store store;
    private final Loop loop = new Loop();
    private final Sessions sessions;
    private final ApiServer server;
    private final Optional<KeeperLink> keeper;

    public Agent(Options options, CommandRunner commands) throws IOException, InterruptedException {
        Home home = options.home();
        Moment began = Loop.now();
        // On a second core, while this thread opens the store.
        CompletableFuture<ApiServer> assembled = CompletableFuture.supplyAsync(
                () -> new ApiServer(home.agentSocket()), Thread.ofPlatform().daemon()::start);

        Thread.ofPlatform().daemon().start(() -> Json.prepare(AgentInfo.class, Goal.class, Memory.class));
        daemon = DaemonProcess.claim(home.daemon("agent"));
        LocalHost host = new LocalHost(home::catalog);
        StartSettings start = StartSettings.read(home, host, options.restarted());
        Settings settings = start.settings();
        new StateCheck(home).beforeStart();
        store = Store.open(home.store());
        Store.Contents stored = store.load();
        store.protect(daemon::holdsLock, () -> loop.tell((core, _) -> core.checkStore()));

        String bootId = Self.bootId();
        Ulimit descriptors = Descriptors.raiseLimit();
        LogFolders logs = new LogFolders(home.log());
        Facilities facilities = new Facilities(
                options.build().shim(), home, settings, cgroupName(home), Units.areAllowedBy(options.environment()));
        Realm realm = new Realm(
                facilities,
                new Tools(
                        settings.tools(), AgentEnvironment.searchPath(settings.toolFolders(), options.environment())));
        Machines machines = new Machines(realm, options.build(), settings);
        HostChecks checks = new HostChecks(realm, machines);
        Networks networks = new Networks(realm, cgroupName(home), bootId, settings.pools());
        Containers containers = new Containers(
                loop,
                new Images(realm, options.build(), settings),
                new Volumes(realm, machines),
                networks,
                new Tenancies(realm),
                machines);
        ServiceRuntime runtime = new ShimRuntime(
                facilities,
                logs::of,
                bootId,
                Map.of(
                        ServiceSpec.PROCESS,
                        new ProcessDriver(facilities, descriptors, networks::variables),
                        ServiceSpec.CONTAINER,
                        new ContainerDriver(realm, containers.stores(), descriptors),
                        ServiceSpec.MICROVM,
                        new MicrovmDriver(realm, containers.stores(), machines)),
                loop::post);
        Router router = new Router(
                realm,
                cgroupName(home),
                bootId,
                settings.lan(),
                networks::addressOf,
                (via, message) -> loop.tell((core, _) -> core.announce(via, Event.Type.ROUTE_CHANGED, message)));
        Reservations reservations = new Reservations(stored.claims(), Self.totalMemoryBytes(), settings.memory());
        Vault vault = Vault.of(store.secrets(), new Sealer(facilities.keyFile()));
        containers.recover(stored.goals());
        List<Found> found = runtime.recover();
        Core core = new Core(
                store,
                stored,
                found,
                bootId,
                new Effects(runtime, containers, router, loop, settings),
                unsaved -> new Admission(reservations, checks, unsaved),
                vault,
                new Disks(home, settings.lowDisk()),
                Loop.now());
        core.supervisor()
                .projects()
                .forEach(project -> core.supervisor().views(project).forEach(router::see));
        router.recover(store.routes());
        networks.mend();
        if (!options.held()) {
            core.boot(Loop.now());
        }
        boolean hasFleetWork = core.goals().anyMatch(goal -> goal.allocated() != null)
                || core.assignments().terms().isPresent();
        start.alert().ifPresent(core::alert);
        loop.start(core, Pulse.beside(new Upkeep(daemon)));

        Supplier<AgentInfo> info = () -> new AgentInfo(
                "ok",
                ProcessHandle.current().pid(),
                Build.version(),
                options.build().id(),
                home.agentSocket().toString(),
                home.state().toString(),
                options.detached(),
                Loop.now().since(began).toSeconds(),
                facilities.cgroupFolder().map(Path::toString).orElse(null));
        Audit audit = new Audit(home);
        audit.recover();
        Installs installs = new Installs(
                loop,
                new Installer(facilities.programs(), home.cache()),
                DownloadEnvironment.ofAgent(settings.proxy()),
                router::programs);
        Parts parts = new Parts(
                loop,
                runtime,
                checks,
                logs,
                installs,
                containers,
                new Routings(router, new RoutingNeeds(realm)),
                new PendingUps(),
                new Deletions(loop, home, containers),
                audit,
                settings);
        parts.deletions().resume();
        sessions = new Sessions(parts);
        Preparer preparer = new Preparer(parts);
        FleetWork work = new FleetWork(parts, preparer, core.standings());
        Meshing meshing = new Meshing(realm, settings.node(), networks, work);
        preparer.useOverlay(meshing::update);
        Membership membership = new Membership(home, work, meshing);
        AgentApi api = new LocalAgent(parts, sessions, membership, info, new Actor("", null));
        keeper = linkKeeper(options);
        server = assembled.join();
        if (settings.metrics() != null) {
            serveMetrics(settings.metrics(), api);
        }
        membership.resume(new FleetCalls(parts, api));
        server.listen(api, host, commands, options.build().id(), () -> System.exit(0));
        if (hasFleetWork) {
            preparer.stir();
        }
        daemon.writePidFile();
        containers.sweepImages();
        if (!found.isEmpty()) {
            Thread.startVirtualThread(() -> recallWarnings(found, checks));
        }
        LOG.info(
                "agent {} (build {}) listens on {} as PID {}",
                Build.version(),
                options.build().id(),
                home.agentSocket(),
                ProcessHandle.current().pid());
    }

    /** An agent in the foreground has none, and ends one that an earlier agent has left. */
    private Optional<KeeperLink> linkKeeper(Options options) throws IOException, InterruptedException {
        new AgentEnvironment(options.home()).record(options.environment());
        DaemonFiles files = options.home().daemon("agent");
        if (!options.detached()) {
            DaemonControl.endKeeper(files);
            return Optional.empty();
        }
        return Optional.of(KeeperLink.start(
                new Keeper(files, options.build(), options.environment()), daemon, () -> loop.ask((_, _) -> true)));
    }

    /** Warnings are not stored, since they can be found again. */
    private void recallWarnings(List<Found> found, HostChecks checks) {
        try {
            for (Effect.Launch run : loop.ask((core, _) -> found.stream()
                    .flatMap(each -> core.supervisor().running(each.id()).stream())
                    .toList())) {
                List<Finding> findings = checks.runWithoutPorts(run.spec());
                if (!findings.isEmpty()) {
                    loop.tell((core, _) -> core.admission().recall(run.id(), findings));
                }
            }
        } catch (InterruptedException shutdown) {
            Thread.currentThread().interrupt();
        }
    }

    /** Services matter more than their metrics, so the agent starts either way. */
    private void serveMetrics(Endpoint endpoint, AgentApi api) {
        try {
            MetricsServer.start(endpoint, api);
        } catch (IOException failure) {
            String alert = "Metrics are not served on " + endpoint + ": " + Errno.reason(failure)
                    + ". Correct metrics.listen in agent.yaml, and restart the agent.";
            LOG.warn(alert);
            loop.tell((core, _) -> core.alert(alert));
        }
    }

    /** Runs an agent until a signal ends this process. Throws if it cannot start. */
    public static void run(Options options, CommandRunner commands) throws InterruptedException {
        DaemonProcess.host("agent", options.detached(), () -> new Agent(options, commands), Agent::close);
        new CountDownLatch(1).await();
    }

    /** Tells this home's cgroups from those of any other agent in the same cgroup. */
    private static String cgroupName(Home home) throws IOException {
        return "reeve-" + home.hash();
    }

    /** Services are left running. */
    @Override
    public void close() {
        keeper.ifPresent(KeeperLink::announceStop);
        try (daemon;
                store) {
            server.close();
            sessions.endAll();
            loop.stop();
            LOG.info("agent stopped; services keep running");
        } catch (IOException failure) {
            LOG.warn("agent stopped untidily: {}", Errno.explain(failure));
        } catch (InterruptedException impatient) {
            Thread.currentThread().interrupt();
        }
    }
}
