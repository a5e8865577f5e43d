package dev.reeve.driver;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.Invocation;
import dev.reeve.api.ResourceUsage;
import dev.reeve.api.SessionClient;
import dev.reeve.api.SessionResult;
import dev.reeve.base.value.Signal;
import dev.reeve.core.lifecycle.Effect;
import dev.reeve.core.lifecycle.FoundRun;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.RunEvent;
import dev.reeve.core.lifecycle.RunOutcome;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.host.shim.KeyValueText;
import dev.reeve.host.shim.LiveRun;
import dev.reeve.host.shim.RunContext;
import dev.reeve.host.shim.SessionSignals;
import dev.reeve.host.shim.ShimProbe;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.shim.ShimRuns;
import dev.reeve.host.shim.ShimSession;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.RuntimeSpec;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** Runs processes, containers and microVMs alike. Each service's own runtime is a {@link RuntimeDriver}. */
public final class ShimRuntime implements ServiceRuntime {

    private final HostCapabilities capabilities;
    private final Map<String, RuntimeDriver> drivers;
    private final ShimRuns runs;
    private final OneOffRuns oneOffs;

    /** {@code drivers} are by the name of their runtime. */
    public ShimRuntime(
            HostCapabilities capabilities,
            Function<InstanceId, Path> logDirectory,
            String bootId,
            Map<String, RuntimeDriver> drivers,
            Consumer<RunEvent> reports) {
        ShimRuns.Setting setting = new ShimRuns.Setting(
                capabilities,
                capabilities.home().state(),
                logDirectory,
                bootId,
                name -> requireNonNull(drivers.get(name)));
        this.capabilities = capabilities;
        this.drivers = drivers;
        this.runs = new ShimRuns(setting, reports);
        this.oneOffs = new OneOffRuns(setting, runs);
    }

    @Override
    public List<FoundRun> recover() throws IOException {
        List<FoundRun> found = runs.recover();
        oneOffs.sweep();
        return found;
    }

    @Override
    public void start(
            Effect.Launch launch, Map<String, SecretValue> secrets, Supplier<Optional<RunOutcome.Refusal>> objection) {
        runs.start(launch, secrets, () -> objection.get().or(() -> leaveOtherRuntimes(launch)));
    }

    private Optional<RunOutcome.Refusal> leaveOtherRuntimes(Effect.Launch launch) {
        try {
            for (Map.Entry<String, RuntimeDriver> driver : drivers.entrySet()) {
                // Those that run an image keep the same things.
                if (driver.getKey().equals(ServiceSpec.PROCESS) == launch.spec().usesImage()) {
                    driver.getValue().destroy(launch.id());
                }
            }
            return Optional.empty();
        } catch (IOException | InterruptedException failure) {
            return Optional.of(new RunOutcome.Refusal(
                    "cannot remove what it had in another runtime: " + failure.getMessage(), true));
        }
    }

    @Override
    public void stop(InstanceId id, long run) {
        runs.stop(id, run);
    }

    @Override
    public void signal(InstanceId id, long run, Signal signal) {
        runs.signal(id, run, signal);
    }

    @Override
    public CommandResult probe(InstanceId id, ServiceSpec spec, CommandLine command)
            throws IOException, InterruptedException {
        ShimRequest request = probeRequest(id, spec, command);
        try {
            ShimProbe probe = runProbe(id, request);
            if (probe.refusal().isPresent()) {
                KeyValueText refusal = probe.refusal().get();
                String reason = request.target().refusal(refusal).reason();
                throw request.target().isAtFault(refusal, spec.runtime() instanceof RuntimeSpec.Container)
                        ? new IOException(reason)
                        : new ProbeUnavailableException(reason);
            }
            if (!probe.finished()) {
                throw new ProbeUnavailableException("its shim exited with code " + probe.code()
                        + (probe.output().isBlank() ? "" : ": " + probe.output()));
            }
            return new CommandResult(probe.code(), probe.output());
        } finally {
            request.target().removeHandover();
        }
    }

    private ShimRequest probeRequest(InstanceId id, ServiceSpec spec, CommandLine command)
            throws ProbeUnavailableException, InterruptedException {
        try {
            LiveRun live = runs.live(id);
            Invocation invocation = new Invocation(command.arguments(), Map.of(), null, null);
            return driver(spec).probing(new RunContext(id, spec, live.note(), runs), live.main(), invocation);
        } catch (IOException failure) {
            throw new ProbeUnavailableException(failure);
        }
    }

    private ShimProbe runProbe(InstanceId id, ShimRequest request)
            throws ProbeUnavailableException, InterruptedException {
        try {
            return ShimProbe.run(capabilities.start(List.of("probe", id.toString())), request);
        } catch (IOException failure) {
            throw new ProbeUnavailableException(failure);
        }
    }

    @Override
    public RunSockets sockets(InstanceId id, ServiceSpec spec) throws IOException, InterruptedException {
        return driver(spec).sockets(runs.live(id));
    }

    @Override
    public Socket connect(InstanceId id, ServiceSpec spec, InetSocketAddress address)
            throws IOException, InterruptedException {
        if (!spec.inHostNetwork()) {
            return NetworkTunnel.open(capabilities, driver(spec).intoNetwork(runs.live(id)), address);
        }
        Socket socket = new Socket(Proxy.NO_PROXY);
        try {
            socket.connect(address);
            // With nothing listening, the kernel can pick the target port as the source, and connect it to itself.
            if (socket.getLocalSocketAddress().equals(socket.getRemoteSocketAddress())) {
                socket.setSoLinger(true, 0);
                throw new ConnectException("Connection refused");
            }
            return socket;
        } catch (IOException failure) {
            socket.close();
            throw failure;
        }
    }

    @Override
    public SessionResult exec(Effect.Launch run, Invocation invocation, SessionClient peer, Duration limit)
            throws IOException, InterruptedException {
        LiveRun live = runs.live(run.id());
        if (live.note().run() != run.run()) {
            throw new IOException("it has restarted meanwhile");
        }
        ShimRequest request = driver(run.spec())
                .joining(new RunContext(run.id(), run.spec(), live.note(), runs), live.main(), invocation)
                .within(live.note())
                .hungUpOn();
        try {
            SessionResult end = new ShimSession(
                            capabilities,
                            live.note().cgroups(),
                            run.id().toString(),
                            peer,
                            SessionSignals.Stopping.of(run.spec().process()))
                    .run(request, limit);
            return end.code() > 128 && end.note().isEmpty() && !live.main().isAlive()
                    ? new SessionResult(end.code(), "was ended with its service")
                    : end;
        } finally {
            request.target().removeHandover();
        }
    }

    @Override
    public SessionResult runOnce(OneOffRun copy, Invocation invocation, SessionClient peer, Duration limit)
            throws IOException, InterruptedException {
        return oneOffs.run(driver(copy.spec()), copy, invocation, peer, limit);
    }

    @Override
    public void destroy(InstanceId id) throws IOException, InterruptedException {
        for (RuntimeDriver driver : drivers.values()) {
            driver.destroy(id);
        }
        runs.forget(id);
    }

    @Override
    public Optional<ResourceUsage> usage(InstanceId id) {
        return runs.usage(id);
    }

    private RuntimeDriver driver(ServiceSpec spec) {
        return requireNonNull(drivers.get(spec.runtime().name()));
    }
}
