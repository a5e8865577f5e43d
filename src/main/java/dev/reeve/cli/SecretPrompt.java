package dev.reeve.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.reeve.api.TerminalInput;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.manifest.spec.SecretValue;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;

/** Reads a secret from the caller: all of a pipe or a file, or one line from a terminal without echo. */
final class SecretPrompt {
    private static final int INTERRUPT = 3;
    private static final int END = 4;
    private static final int ERASE_LINE = 21;
    private static final int DELETE = 127;

    private SecretPrompt() {}

    static SecretValue read(CommandEnvironment context, String name) throws IOException, InterruptedException {
        TerminalInput keyboard = context.caller().keyboard();
        if (!keyboard.isTerminal()) {
            return new SecretValue(keyboard.input().readNBytes(SecretValue.MAX_BYTES + 1));
        }
        keyboard.setRaw(true);
        try {
            context.console().draw("Value of " + name + ": ");
            return new SecretValue(line(keyboard.input()));
        } finally {
            keyboard.setRaw(false);
            context.console().draw("\n");
        }
    }

    private static byte[] line(InputStream keys) throws IOException, InterruptedException {
        byte[] typed = new byte[SecretValue.MAX_BYTES + 1];
        int length = 0;
        for (int key = keys.read(); key != '\r' && key != '\n' && key != END; key = keys.read()) {
            switch (key) {
                case -1, INTERRUPT -> throw new InterruptedException();
                case ERASE_LINE -> length = 0;
                case DELETE, '\b' -> {
                    do {
                        length = Math.max(0, length - 1);
                    } while (length > 0 && (typed[length] & 0xc0) == 0x80); // all of a UTF-8 character
                }
                default -> {
                    typed[Math.min(length, typed.length - 1)] = (byte) key;
                    length = Math.min(length + 1, typed.length);
                }
            }
        }
        if (new String(keys.readNBytes(keys.available()), ISO_8859_1).strip().length() > 0) {
            throw new InvalidValueException(
                    "More than one line was pasted, so nothing was changed. Pipe a multi-line secret to standard input.");
        }
        return Arrays.copyOf(typed, length);
    }
}
