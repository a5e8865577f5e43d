package dev.reeve.agent;

import dev.reeve.agent.http.ApiServer;
import dev.reeve.agent.http.MetricsServer;
import dev.reeve.agent.node.FleetMembership;
import dev.reeve.agent.node.OverlayReconciler;
import dev.reeve.agent.preflight.HostChecks;
import dev.reeve.agent.preflight.Reservations;
import dev.reeve.agent.routing.Router;
import dev.reeve.agent.routing.RoutingRequirements;
import dev.reeve.agent.store.AgentStore;
import dev.reeve.api.Actor;
import dev.reeve.api.AgentApi;
import dev.reeve.api.AgentInfo;
import dev.reeve.api.CommandRunner;
import dev.reeve.api.Event;
import dev.reeve.api.Finding;
import dev.reeve.base.download.DownloadEnvironment;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.DescriptorLimit;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.Ulimit;
import dev.reeve.core.lifecycle.Effect;
import dev.reeve.core.lifecycle.FoundRun;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.lifecycle.StoredInstance;
import dev.reeve.driver.ServiceRuntime;
import dev.reeve.driver.ShimRuntime;
import dev.reeve.driver.common.ContainerStore;
import dev.reeve.host.daemon.AgentEnvironment;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.daemon.DaemonControl;
import dev.reeve.host.daemon.DaemonFiles;
import dev.reeve.host.daemon.DaemonProcess;
import dev.reeve.host.daemon.Keeper;
import dev.reeve.host.daemon.KeeperLink;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.daemon.UnitTemplates;
import dev.reeve.host.image.LocalImages;
import dev.reeve.host.install.Installer;
import dev.reeve.host.loader.LocalHost;
import dev.reeve.host.logs.LogDirectories;
import dev.reeve.host.network.Networks;
import dev.reeve.host.secret.SecretCipher;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.host.tool.ToolFinder;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.host.vm.MicrovmHost;
import dev.reeve.host.volume.Volumes;
import dev.reeve.manifest.AgentSettings;
import dev.reeve.manifest.spec.Endpoint;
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
            ReeveHome home,
            BuildDirectory build,
            boolean detached,
            boolean held,
            boolean restarted,
            Map<String, String> environment) {}

    private final DaemonProcess daemon;
    private final AgentStore store;
    private final EventLoop loop = new EventLoop();
    private final SessionOperations sessions;
    private final ApiServer server;
    private final Optional<KeeperLink> keeper;

    public Agent(Options options, CommandRunner commands) throws IOException, InterruptedException {
        ReeveHome home = options.home();
        MonotonicTime began = EventLoop.now();
        // On a second core, while this thread opens the store.
        CompletableFuture<ApiServer> assembled = CompletableFuture.supplyAsync(
                () -> new ApiServer(home.agentSocket()), Thread.ofPlatform().daemon()::start);

        Thread.ofPlatform().daemon().start(() -> Json.prepare(AgentInfo.class, Goal.class, StoredInstance.class));
        daemon = DaemonProcess.claim(home.daemon("agent"));
        LocalHost host = new LocalHost(home::catalog);
        StartupSettings start = StartupSettings.read(home, host, options.restarted());
        AgentSettings settings = start.settings();
        new StateCheck(home).beforeStart();
        store = AgentStore.open(home.store());
        AgentStore.Contents stored = store.load();
        store.protect(daemon::holdsLock, () -> loop.tell((core, _) -> core.checkStore()));

        String bootId = CurrentProcess.bootId();
        Ulimit descriptors = DescriptorLimit.raiseLimit();
        LogDirectories logs = new LogDirectories(home.log());
        HostCapabilities capabilities = new HostCapabilities(
                options.build().shim(),
                home,
                settings,
                cgroupName(home),
                UnitTemplates.areAllowedBy(options.environment()));
        UserNamespace userNamespace = new UserNamespace(
                capabilities,
                new ToolFinder(
                        settings.tools(), AgentEnvironment.searchPath(settings.toolFolders(), options.environment())));
        MicrovmHost microvmHost = new MicrovmHost(userNamespace, options.build(), settings);
        HostChecks checks = new HostChecks(userNamespace, microvmHost);
        Networks networks = new Networks(userNamespace, cgroupName(home), bootId, settings.pools());
        ContainerOperations containers = new ContainerOperations(
                loop,
                new LocalImages(userNamespace, options.build(), settings),
                new Volumes(userNamespace, microvmHost),
                networks,
                new ContainerStore(userNamespace),
                microvmHost);
        ServiceRuntime runtime = new ShimRuntime(
                capabilities,
                bootId,
                new BuiltinDrivers(userNamespace, containers.resources(), microvmHost, descriptors),
                loop::post);
        Router router = new Router(
                userNamespace,
                cgroupName(home),
                bootId,
                settings.lan(),
                networks::addressOf,
                (via, message) -> loop.tell((core, _) -> core.announce(via, Event.Type.ROUTE_CHANGED, message)));
        Reservations reservations =
                new Reservations(stored.claims(), CurrentProcess.totalMemoryBytes(), settings.memory());
        AgentVault vault = AgentVault.of(store.secrets(), new SecretCipher(capabilities.keyFile()));
        containers.recover(stored.goals());
        List<FoundRun> found = runtime.recover();
        AgentState core = new AgentState(
                store,
                stored,
                found,
                bootId,
                new EffectExecutor(runtime, containers, router, loop, settings),
                unsaved -> new LaunchAdmission(reservations, checks, unsaved),
                vault,
                new DiskSpaceMonitor(home, settings.lowDisk()),
                EventLoop.now());
        core.supervisor()
                .projects()
                .forEach(project -> core.supervisor().views(project).forEach(router::see));
        router.recover(store.routes());
        networks.mend();
        if (!options.held()) {
            core.boot(EventLoop.now());
        }
        boolean hasFleetWork = core.goals().anyMatch(goal -> goal.allocated() != null)
                || core.assignments().terms().isPresent();
        start.alert().ifPresent(core::alert);
        loop.start(core, Watchdog.beside(new Housekeeping(daemon)));

        Supplier<AgentInfo> info = () -> new AgentInfo(
                "ok",
                ProcessHandle.current().pid(),
                BuildDirectory.version(),
                options.build().id(),
                home.agentSocket().toString(),
                home.state().toString(),
                options.detached(),
                EventLoop.now().since(began).toSeconds(),
                capabilities.cgroupDirectory().map(Path::toString).orElse(null));
        AuditLog audit = new AuditLog(home);
        audit.recover();
        ProjectInstaller installs = new ProjectInstaller(
                loop,
                new Installer(capabilities.programs(), home.cache()),
                DownloadEnvironment.ofAgent(settings.proxy()),
                router::programs);
        Parts parts = new Parts(
                loop,
                runtime,
                checks,
                logs,
                installs,
                containers,
                new RouteOperations(router, new RoutingRequirements(userNamespace)),
                new PendingUps(),
                new DataDeleter(loop, home, containers),
                audit,
                settings);
        parts.deletions().resume();
        sessions = new SessionOperations(parts);
        AssignmentPreparer preparer = new AssignmentPreparer(parts);
        AgentWorkload work = new AgentWorkload(parts, preparer, core.statusQueue());
        OverlayReconciler overlayReconciler = new OverlayReconciler(userNamespace, settings.node(), networks, work);
        preparer.useOverlay(overlayReconciler::update);
        FleetMembership membership = new FleetMembership(home, work, overlayReconciler);
        AgentApi api = new LocalAgent(parts, sessions, membership, info, new Actor("", null));
        keeper = linkKeeper(options);
        server = assembled.join();
        if (settings.metrics() != null) {
            serveMetrics(settings.metrics(), api);
        }
        membership.resume(new NodeRequestHandler(parts, api));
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
                BuildDirectory.version(),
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
    private void recallWarnings(List<FoundRun> found, HostChecks checks) {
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
    private static String cgroupName(ReeveHome home) throws IOException {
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
