package dev.reeve.driver;

import dev.reeve.api.Invocation;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.host.shim.LiveRun;
import dev.reeve.host.shim.RunContext;
import dev.reeve.host.shim.RunPreparer;
import dev.reeve.host.shim.ShimRequest;
import java.io.IOException;
import java.nio.file.Path;

/** All that differs between runtimes. */
public interface RuntimeDriver extends RunPreparer {
    /** For a run that lasts for one command. {@code scratch} goes with it. */
    ShimRequest furnishOnce(RunContext stage, OneOffRun copy, Invocation invocation, Path scratch)
            throws IOException, InterruptedException;

    /** For a further command in a live run. */
    ShimRequest joining(RunContext stage, ProcessId main, Invocation invocation)
            throws IOException, InterruptedException;

    /** For such a command that is a health check, and so has no input. */
    default ShimRequest probing(RunContext stage, ProcessId main, Invocation invocation)
            throws IOException, InterruptedException {
        return joining(stage, main, invocation);
    }

    /** For entering a live run's own network. */
    ShimRequest intoNetwork(LiveRun live);

    default RunSockets sockets(LiveRun live) throws IOException, InterruptedException {
        return RunSockets.of(live.main());
    }

    /** Removes what an instance keeps between its runs, other than its data. */
    void destroy(InstanceId id) throws IOException, InterruptedException;
}
