package dev.reeve.host.vm;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;

/** Decodes scripts for assertions. */
public final class GuestScripts {
    private GuestScripts() {}

    /** Returns each step with its arguments joined by spaces. */
    public static List<String> steps(GuestScript script) throws IOException {
        DataInputStream input = new DataInputStream(new ByteArrayInputStream(script.encode()));
        List<String> steps = new ArrayList<>();
        for (int remaining = input.readInt(); remaining > 0; remaining--) {
            StringJoiner step = new StringJoiner(" ");
            for (int arguments = input.readInt(); arguments > 0; arguments--) {
                step.add(new String(input.readNBytes(input.readInt()), UTF_8));
                assertThat(input.read()).isZero();
            }
            steps.add(step.toString());
        }
        assertThat(input).isEmpty();
        return steps;
    }
}
