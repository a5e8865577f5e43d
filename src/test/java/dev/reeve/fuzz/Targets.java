package dev.reeve.fuzz;

import dev.reeve.base.value.Sha256;
import dev.reeve.host.image.unpack.LayerTarget;
import dev.reeve.host.shim.run.RunRecordTarget;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** Lists the targets by name, and is Jazzer's entry point. {@code scripts/fuzz} selects the target. */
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

    /** Writes a target's seeds into a directory. */
    public static void main(String[] arguments) throws IOException {
        for (byte[] seed : ALL.get(arguments[0]).seeds()) {
            Files.write(Path.of(arguments[1], Sha256.of(seed)), seed);
        }
    }
}
