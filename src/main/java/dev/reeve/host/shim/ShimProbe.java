package dev.reeve.host.shim;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Optional;

/**
 * The result of a short command that ran under a shim.
 *
 * @param finished true if {@code code} is the command's, and false if the shim itself failed or was killed
 * @param failure why the command could not start
 */
public record ShimProbe(int code, boolean finished, String output, Optional<LaunchFailure> failure) {
    private static final String FINISHED = "finished";

    /** {@code name} appears in the shim's command line. The request's handover directory is removed afterwards. */
    public static ShimProbe run(HostCapabilities capabilities, String name, ShimRequest request)
            throws IOException, InterruptedException {
        try {
            return run(capabilities.start("probe", name), request);
        } finally {
            request.target().removeHandover();
        }
    }

    private static ShimProbe run(Process shim, ShimRequest request) throws IOException, InterruptedException {
        // The shim kills the command when its input closes, which also happens if the agent dies.
        try (OutputStream _ = shim.getOutputStream();
                InputStream output = shim.getInputStream();
                InputStream errors = shim.getErrorStream()) {
            request.sendTo(shim);
            int code = shim.waitFor();
            String report = new String(errors.readAllBytes(), UTF_8).strip();
            boolean finished = report.endsWith(FINISHED);
            String text = new String(output.readAllBytes(), UTF_8) + (finished ? "" : report);
            Optional<LaunchFailure> failure = report.startsWith("step=")
                    ? Optional.of(request.target().failure(KeyValueText.parse(report, " ")))
                    : Optional.empty();
            return new ShimProbe(code, finished, text, failure);
        }
    }
}
