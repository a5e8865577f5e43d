package dev.reeve.runtime.shim;

import static java.util.Objects.requireNonNull;

import dev.reeve.lifecycle.Effect;
import dev.reeve.lifecycle.Ending;
import dev.reeve.lifecycle.Found;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Report;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Signal;
import dev.reeve.runtime.Attached;
import dev.reeve.runtime.Invocation;
import dev.reeve.runtime.OneOff;
import dev.reeve.runtime.ProbeUnavailableException;
import dev.reeve.runtime.RunSockets;
import dev.reeve.runtime.ServiceRuntime;
import dev.reeve.runtime.SessionEnd;
import dev.reeve.runtime.Usage;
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

/** Runs processes, containers and microVMs alike. Each service's own runtime is a {@link Driver}. */
public final class ShimRuntime implements ServiceRuntime {

    private final Facilities facilities;
    private final Map<String, Driver> drivers;
    private final Runs runs;
    private final OneOffs oneOffs;

    /** {@code drivers} are by the name of their runtime. */
    public ShimRuntime(
            Facilities facilities,
            Function<InstanceId, Path> logFolder,
            String bootId,
            Map<String, Driver> drivers,
            Consumer<Report> reports) {
        Runs.Setting setting = new Runs.Setting(
                facilities, facilities.home().state(), logFolder, bootId, name -> requireNonNull(drivers.get(name)));
        this.facilities = facilities;
        this.drivers = drivers;
        this.runs = new Runs(setting, reports);
        this.oneOffs = new OneOffs(setting, runs);
    }

    @Override
    public List<Found> recover() throws IOException {
        List<Found> found = runs.recover();
        oneOffs.sweep();
        return found;
    }

    @Override
    public void start(
            Effect.Launch launch, Map<String, SecretValue> secrets, Supplier<Optional<Ending.Refusal>> objection) {
        runs.start(launch, secrets, () -> objection.get().or(() -> leaveOtherRuntimes(launch)));
    }

    private Optional<Ending.Refusal> leaveOtherRuntimes(Effect.Launch launch) {
        try {
            for (Map.Entry<String, Driver> driver : drivers.entrySet()) {
                // Those that run an image keep the same things.
                if (driver.getKey().equals(ServiceSpec.PROCESS)
                        != (launch.spec().container() == null)) {
                    driver.getValue().destroy(launch.id());
                }
            }
            return Optional.empty();
        } catch (IOException | InterruptedException failure) {
            return Optional.of(
                    new Ending.Refusal("cannot remove what it had in another runtime: " + failure.getMessage(), true));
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
                Pairs refusal = probe.refusal().get();
                String reason = request.subject().refusal(refusal).reason();
                throw request.subject().isAtFault(refusal, spec.runtime().equals(ServiceSpec.CONTAINER))
                        ? new IOException(reason)
                        : new ProbeUnavailableException(reason);
            }
            if (!probe.finished()) {
                throw new ProbeUnavailableException("its shim exited with code " + probe.code()
                        + (probe.output().isBlank() ? "" : ": " + probe.output()));
            }
            return new CommandResult(probe.code(), probe.output());
        } finally {
            request.subject().removeHandover();
        }
    }

    private ShimRequest probeRequest(InstanceId id, ServiceSpec spec, CommandLine command)
            throws ProbeUnavailableException, InterruptedException {
        try {
            Live live = runs.live(id);
            Invocation invocation = new Invocation(command.arguments(), Map.of(), null, null);
            return driver(spec).probing(new Stage(id, spec, live.note(), runs), live.main(), invocation);
        } catch (IOException failure) {
            throw new ProbeUnavailableException(failure);
        }
    }

    private ShimProbe runProbe(InstanceId id, ShimRequest request)
            throws ProbeUnavailableException, InterruptedException {
        try {
            return ShimProbe.run(facilities.start(List.of("probe", id.toString())), request);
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
            return Tunnel.open(facilities, driver(spec).intoNetwork(runs.live(id)), address);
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
    public SessionEnd exec(Effect.Launch run, Invocation invocation, Attached peer, Duration limit)
            throws IOException, InterruptedException {
        Live live = runs.live(run.id());
        if (live.note().run() != run.run()) {
            throw new IOException("it has restarted meanwhile");
        }
        ShimRequest request = driver(run.spec())
                .joining(new Stage(run.id(), run.spec(), live.note(), runs), live.main(), invocation)
                .within(live.note())
                .hungUpOn();
        try {
            SessionEnd end = new ShimSession(
                            facilities,
                            live.note().cgroups(),
                            run.id().toString(),
                            peer,
                            SessionSignals.Stopping.of(run.spec().process()))
                    .run(request, limit);
            return end.code() > 128 && end.note().isEmpty() && !live.main().isAlive()
                    ? new SessionEnd(end.code(), "was ended with its service")
                    : end;
        } finally {
            request.subject().removeHandover();
        }
    }

    @Override
    public SessionEnd runOnce(OneOff copy, Invocation invocation, Attached peer, Duration limit)
            throws IOException, InterruptedException {
        return oneOffs.run(driver(copy.spec()), copy, invocation, peer, limit);
    }

    @Override
    public void destroy(InstanceId id) throws IOException, InterruptedException {
        for (Driver driver : drivers.values()) {
            driver.destroy(id);
        }
        runs.forget(id);
    }

    @Override
    public Optional<Usage> usage(InstanceId id) {
        return runs.usage(id);
    }

    private Driver driver(ServiceSpec spec) {
        return requireNonNull(drivers.get(spec.runtime()));
    }
}
