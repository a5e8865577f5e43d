package dev.reeve.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.util.List;

/** A parser, and its invariants for any input. Any exception from {@link #check} is a finding. */
public interface Target {
    /** Returns valid inputs. */
    List<byte[]> seeds() throws IOException;

    void check(byte[] input) throws IOException, InterruptedException;

    static byte[] bytes(String text) {
        return text.getBytes(ISO_8859_1);
    }
}
