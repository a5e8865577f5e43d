package dev.reeve.runtime.shim;

import dev.reeve.lifecycle.InstanceId;
import dev.reeve.linux.ProcessId;
import dev.reeve.runtime.Invocation;
import dev.reeve.runtime.OneOff;
import dev.reeve.runtime.RunSockets;
import java.io.IOException;
import java.nio.file.Path;

/** All that differs between runtimes. */
public interface Driver extends Furnisher {
    /** For a run that lasts for one command. {@code scratch} goes with it. */
    ShimRequest furnishOnce(Stage stage, OneOff copy, Invocation invocation, Path scratch)
            throws IOException, InterruptedException;

    /** For a further command in a live run. */
    ShimRequest joining(Stage stage, ProcessId main, Invocation invocation) throws IOException, InterruptedException;

    /** For such a command that is a health check, and so has no input. */
    default ShimRequest probing(Stage stage, ProcessId main, Invocation invocation)
            throws IOException, InterruptedException {
        return joining(stage, main, invocation);
    }

    /** For entering a live run's own network. */
    ShimRequest intoNetwork(Live live);

    default RunSockets sockets(Live live) throws IOException, InterruptedException {
        return RunSockets.of(live.main());
    }

    /** Removes what an instance keeps between its runs, other than its data. */
    void destroy(InstanceId id) throws IOException, InterruptedException;
}
