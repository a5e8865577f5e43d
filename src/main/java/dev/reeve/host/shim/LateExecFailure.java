package dev.reeve.host.shim;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.util.OptionalInt;
import java.util.regex.Pattern;

/**
 * Recognises a container's command that never ran, though its launch succeeded. crun and catatonit find that out only
 * at their exec, and then exit 1 with a message as the command's only output.
 */
final class LateExecFailure {
    private static final int MAX_BYTES = 4096;
    private static final Pattern MESSAGE =
            Pattern.compile(".{0,60}(exec container process|\\(catatonit:\\d+\\): failed to exec pid1)\\V*\\s*");

    private final ByteArrayOutputStream output = new ByteArrayOutputStream();

    void observe(byte[] chunk) {
        if (output.size() < MAX_BYTES) {
            output.writeBytes(chunk);
        }
    }

    /** As a shell would give it. Empty if the command ran. */
    OptionalInt exitCode() {
        String text = output.toString(UTF_8);
        if (!MESSAGE.matcher(text).matches()) {
            return OptionalInt.empty();
        }
        return OptionalInt.of(text.contains("No such file") ? ShimSession.NOT_FOUND : ShimSession.NOT_RUNNABLE);
    }
}
