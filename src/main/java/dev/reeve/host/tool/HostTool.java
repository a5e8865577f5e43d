package dev.reeve.host.tool;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.SessionClient;
import dev.reeve.api.SessionResult;
import dev.reeve.base.linux.StderrTail;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.host.shim.ShimRequest;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;

/** A host program that is ready to run. It is stopped if the caller is interrupted or the agent dies. */
public record HostTool(HostCapabilities capabilities, List<String> command, ShimRequest request) {
    private static final Duration TIME_LIMIT = Duration.ofDays(1);

    /** Runs the tool and returns its output. */
    public String run() throws IOException, InterruptedException {
        return run("");
    }

    public String run(String input) throws IOException, InterruptedException {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        run(new ByteArrayInputStream(input.getBytes(UTF_8)), output);
        return output.toString(UTF_8);
    }

    /** Throws an exception with the tool's error output unless it exits with code 0. */
    public void run(InputStream input, OutputStream output) throws IOException, InterruptedException {
        StderrTail stderr = new StderrTail();
        stderr.throwIfFailed(command.getFirst(), run(input, output, stderr));
    }

    /** Returns the tool's exit code. */
    public int run(InputStream input, OutputStream output, OutputStream errors)
            throws IOException, InterruptedException {
        SessionResult result =
                capabilities.runSession(request, new SessionClient(input, output, errors, _ -> {}), TIME_LIMIT);
        if (!result.note().isEmpty()) {
            throw new IOException(command.getFirst() + " " + result.note());
        }
        return result.code();
    }
}
