package dev.reeve.fuzz;

import dev.reeve.base.value.Sha256;
import dev.reeve.host.image.unpack.LayerTarget;
import dev.reeve.host.shim.run.RunRecordTarget;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** Every target by name, and the way in for Jazzer, to which {@code scripts/fuzz} names one. */
public final class Targets {
    static final Map<String, Target> ALL = Map.of(
            "manifest", new ManifestTarget("reeve.yaml"),
            "env", new ManifestTarget(".env"),
            "logs", new LogTarget(),
            "record", new RunRecordTarget(),
            "token", new TokenTarget(),
            "layer", new LayerTarget(),
            "wire", new WireTarget());

    private Targets() {}

    public static void fuzzerTestOneInput(byte[] input) throws IOException, InterruptedException {
        ALL.get(System.getProperty("target")).check(input);
    }

    /** Writes a target's seeds into a folder. */
    public static void main(String[] arguments) throws IOException {
        for (byte[] seed : ALL.get(arguments[0]).seeds()) {
            Files.write(Path.of(arguments[1], Sha256.of(seed)), seed);
        }
    }
}
