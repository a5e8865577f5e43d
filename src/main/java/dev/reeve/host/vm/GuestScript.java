package dev.reeve.host.vm;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Steps of words, for a monitor or a guest's init. See docs/internals/formats.md. */
public final class GuestScript {
    private final List<List<byte[]>> steps = new ArrayList<>();

    /** A word is bytes, or else whatever it is as text. */
    public GuestScript add(Object... words) {
        return addAll(List.of(words));
    }

    public GuestScript addAll(List<?> words) {
        steps.add(words.stream()
                .map(word ->
                        word instanceof byte[] bytes ? bytes : word.toString().getBytes(UTF_8))
                .toList());
        return this;
    }

    public byte[] encode() throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream output = new DataOutputStream(bytes);
        output.writeInt(steps.size());
        for (List<byte[]> step : steps) {
            output.writeInt(step.size());
            for (byte[] word : step) {
                output.writeInt(word.length);
                output.write(word);
                output.write(0);
            }
        }
        return bytes.toByteArray();
    }
}
