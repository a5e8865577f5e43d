package dev.reeve.host.tool;

import dev.reeve.api.SessionClient;
import dev.reeve.api.SessionResult;
import dev.reeve.base.linux.RunnableProgram;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.host.shim.ShimRequest;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;

/** A host program that is ready to run. It is stopped if the caller is interrupted or the agent dies. */
public record HostTool(HostCapabilities capabilities, String name, ShimRequest request) implements RunnableProgram {
    private static final Duration TIME_LIMIT = Duration.ofDays(1);

    @Override
    public int run(InputStream input, OutputStream output, OutputStream errors)
            throws IOException, InterruptedException {
        SessionResult result =
                capabilities.runSession(request, new SessionClient(input, output, errors, _ -> {}), TIME_LIMIT);
        if (!result.note().isEmpty()) {
            throw new IOException(name + " " + result.note());
        }
        return result.code();
    }
}
