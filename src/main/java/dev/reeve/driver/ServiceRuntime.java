package dev.reeve.driver;

import dev.reeve.api.Invocation;
import dev.reeve.api.ResourceUsage;
import dev.reeve.api.SessionClient;
import dev.reeve.api.SessionResult;
import dev.reeve.base.value.Signal;
import dev.reeve.core.lifecycle.Effect;
import dev.reeve.core.lifecycle.FoundRun;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.RunOutcome;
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
import java.util.function.Supplier;

/**
 * Runs instances so that they outlive the agent. What becomes of a run is told as {@link Report}s, in order, of which the
 * last is always {@link Report.Ended}. Maps of secrets are by {@link SecretUse#source()}.
 */
public interface ServiceRuntime {
    /** Finds the latest run of every instance that earlier agents left, and goes on reporting on those that live. */
    List<FoundRun> recover() throws IOException;

    /** Returns at once. The instance's previous run must have ended. {@code objection} is asked first, and may take time. */
    void start(
            Effect.Launch launch, Map<String, SecretValue> secrets, Supplier<Optional<RunOutcome.Refusal>> objection);

    /** Asks all of a run's processes to end, and kills them after the grace period. Returns at once; safe to repeat. */
    void stop(InstanceId id, long run);

    /** Sends a signal to the run's main process, if it still lives. */
    void signal(InstanceId id, long run, Signal signal);

    /** Runs a short command as the instance would, but not at its cost. None of it is left when this returns or is interrupted. */
    CommandResult probe(InstanceId id, ServiceSpec spec, CommandLine command) throws IOException, InterruptedException;

    /** What listens in the instance's live run. */
    RunSockets sockets(InstanceId id, ServiceSpec spec) throws IOException, InterruptedException;

    /** Connects to an address as the instance's live run would. */
    Socket connect(InstanceId id, ServiceSpec spec, InetSocketAddress address) throws IOException, InterruptedException;

    /** Runs a command inside a live run, until it exits, the run ends, the limit passes or this thread is interrupted. */
    SessionResult exec(Effect.Launch run, Invocation invocation, SessionClient peer, Duration limit)
            throws IOException, InterruptedException;

    /** The same in a run of its own, which is gone when this returns. */
    SessionResult runOnce(OneOffRun copy, Invocation invocation, SessionClient peer, Duration limit)
            throws IOException, InterruptedException;

    /** Of its live run; empty without one. It reads files, so keep it off the loop. */
    Optional<ResourceUsage> usage(InstanceId id);

    /** Removes what the instance has on the machine, other than its logs and data. Its last run must have ended. */
    void destroy(InstanceId id) throws IOException, InterruptedException;

    /** {@code output} is the beginning of what the command wrote to either stream. */
    record CommandResult(int code, String output) {}
}
