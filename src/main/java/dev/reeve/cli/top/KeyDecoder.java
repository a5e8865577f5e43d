package dev.reeve.cli.top;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Splits what a terminal sends into keys: a character, or a whole escape sequence. */
final class KeyDecoder {
    static final String ESCAPE = "\033";
    private static final Pattern KEY = Pattern.compile("\\e(\\[[0-9;]*.|O.)?|.", Pattern.DOTALL);
    private static final int BURST = 256;

    private KeyDecoder() {}

    /** Until the input ends. A terminal sends a sequence in one write, which is what tells it from the Escape key. */
    static void read(InputStream input, Consumer<String> keys) {
        byte[] burst = new byte[BURST];
        try {
            for (int length = input.read(burst); length >= 0; length = input.read(burst)) {
                KEY.matcher(new String(burst, 0, length, UTF_8))
                        .results()
                        .forEach(key -> keys.accept(key.group().replace("\033O", "\033[")));
            }
        } catch (IOException hungUp) {
            // The same as its end.
        }
    }
}
