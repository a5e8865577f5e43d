package dev.reeve.host.vm;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** A list of steps, each a list of arguments, for a monitor or a guest's init. See docs/internals/formats.md. */
public final class GuestScript {
    private final List<List<byte[]>> steps = new ArrayList<>();

    /** A byte array is added as it is. Any other argument is converted to text. */
    public GuestScript add(Object... arguments) {
        return addAll(List.of(arguments));
    }

    public GuestScript addAll(List<?> arguments) {
        steps.add(arguments.stream()
                .map(argument -> argument instanceof byte[] bytes
                        ? bytes
                        : argument.toString().getBytes(UTF_8))
                .toList());
        return this;
    }

    public byte[] encode() throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream output = new DataOutputStream(bytes);
        output.writeInt(steps.size());
        for (List<byte[]> step : steps) {
            output.writeInt(step.size());
            for (byte[] argument : step) {
                output.writeInt(argument.length);
                output.write(argument);
                output.write(0);
            }
        }
        return bytes.toByteArray();
    }
}
