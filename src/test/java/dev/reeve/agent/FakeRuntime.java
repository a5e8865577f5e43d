package dev.reeve.agent;

import dev.reeve.agent.loop.EventLoop;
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
import dev.reeve.driver.OneOffRun;
import dev.reeve.driver.RunSockets;
import dev.reeve.driver.ServiceRuntime;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Runs nothing. A run starts at once and lasts until it is stopped, unless its command has the word {@code fail}. */
public final class FakeRuntime implements ServiceRuntime {
    private static final int FIRST_PID = 1000;

    /** Each call, as in {@code start shop.web.1}, in order. */
    public final List<String> calls = new CopyOnWriteArrayList<>();

    private final Consumer<RunEvent> events;
    private final AtomicInteger pids = new AtomicInteger(FIRST_PID);

    FakeRuntime(Consumer<RunEvent> events) {
        this.events = events;
    }

    /** Ends a run as if its program had exited. */
    void exit(InstanceId id, long run, int code) {
        events.accept(
                new RunEvent.Ended(id, run, new RunOutcome.Exit(code, null, EventLoop.now(), RunOutcome.Killer.NONE)));
    }

    @Override
    public List<FoundRun> recover() {
        return List.of();
    }

    @Override
    public void start(
            Effect.Launch launch,
            Map<String, SecretValue> secrets,
            Supplier<Optional<RunOutcome.LaunchFailed>> objection) {
        calls.add("start " + launch.id());
        Thread.startVirtualThread(() -> {
            Optional<RunOutcome.LaunchFailed> refusal = objection.get();
            if (refusal.isPresent()) {
                events.accept(new RunEvent.Ended(launch.id(), launch.run(), refusal.get()));
                return;
            }
            events.accept(new RunEvent.Launched(launch.id(), launch.run(), pids.incrementAndGet(), EventLoop.now()));
            if (launch.spec().declared().getOrDefault("command", "").contains("fail")) {
                exit(launch.id(), launch.run(), 1);
            }
        });
    }

    @Override
    public void stop(InstanceId id, long run) {
        calls.add("stop " + id);
        exit(id, run, 0);
    }

    @Override
    public void signal(InstanceId id, long run, Signal signal) {
        calls.add(signal + " " + id);
    }

    @Override
    public CommandResult probe(InstanceId id, ServiceSpec spec, CommandLine command) {
        return new CommandResult(0, "");
    }

    @Override
    public RunSockets sockets(InstanceId id, ServiceSpec spec) throws IOException {
        throw new IOException("a fake run has no sockets");
    }

    @Override
    public Socket connect(InstanceId id, ServiceSpec spec, InetSocketAddress address) throws IOException {
        throw new IOException("a fake run has no sockets");
    }

    /** Copies its input to its output. */
    @Override
    public SessionResult exec(Effect.Launch run, Invocation invocation, SessionClient peer, Duration limit)
            throws IOException {
        peer.in().transferTo(peer.out());
        return new SessionResult(0, "");
    }

    @Override
    public SessionResult runOnce(OneOffRun copy, Invocation invocation, SessionClient peer, Duration limit)
            throws IOException {
        return exec(null, invocation, peer, limit);
    }

    @Override
    public Optional<ResourceUsage> usage(InstanceId id) {
        return Optional.empty();
    }

    @Override
    public void destroy(InstanceId id) {
        calls.add("destroy " + id);
    }
}
