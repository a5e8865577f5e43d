package dev.reeve.cli.top;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Splits terminal input into keys: single characters and escape sequences. */
final class KeyDecoder {
    static final String ESCAPE = "\033";
    private static final Pattern KEY = Pattern.compile("\\e(\\[[0-9;]*.|O.)?|.", Pattern.DOTALL);
    private static final int BUFFER_BYTES = 256;

    private KeyDecoder() {}

    /** Reads until the input ends. A sequence arrives in one write, which distinguishes it from the Escape key. */
    static void read(InputStream input, Consumer<String> keys) {
        byte[] buffer = new byte[BUFFER_BYTES];
        try {
            for (int length = input.read(buffer); length >= 0; length = input.read(buffer)) {
                KEY.matcher(new String(buffer, 0, length, UTF_8))
                        .results()
                        .forEach(key -> keys.accept(key.group().replace("\033O", "\033[")));
            }
        } catch (IOException hungUp) {
            // Treated as the end of the input.
        }
    }
}
