package dev.reeve.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.util.List;

/** A parser, and what must hold whatever it is given. Any exception that {@link #check} lets out is a finding. */
public interface Target {
    /** Inputs that it accepts. */
    List<byte[]> seeds() throws IOException;

    void check(byte[] input) throws IOException, InterruptedException;

    static byte[] bytes(String text) {
        return text.getBytes(ISO_8859_1);
    }
}
