package dev.reeve.host.shim;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Optional;

/**
 * What came of a shim's short command.
 *
 * @param finished whether {@code code} is the command's, and not that of a shim that failed or was killed
 * @param refusal names the step that kept it from starting
 */
public record ShimProbe(int code, boolean finished, String output, Optional<KeyValueText> refusal) {
    private static final String FINISHED = "finished";

    public static ShimProbe run(Process shim, ShimRequest request) throws IOException, InterruptedException {
        // The shim kills the command when its input closes, whether here or by the agent's death.
        try (OutputStream _ = shim.getOutputStream();
                InputStream output = shim.getInputStream();
                InputStream errors = shim.getErrorStream()) {
            request.sendTo(shim);
            int code = shim.waitFor();
            String complaint = new String(errors.readAllBytes(), UTF_8).strip();
            boolean finished = complaint.endsWith(FINISHED);
            return new ShimProbe(
                    code,
                    finished,
                    new String(output.readAllBytes(), UTF_8) + (finished ? "" : complaint),
                    Optional.of(complaint)
                            .filter(text -> text.startsWith("step="))
                            .map(text -> KeyValueText.parse(text, " ")));
        }
    }
}
