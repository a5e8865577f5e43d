package dev.reeve.server.provisioning;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.value.Values;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.manifest.ServerNames;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** A server's specs: its user's own, and those that its parent has handed down. Each is read when it is asked for. */
public record ServedSpecs(ReeveHome home) {
    static final int MAX_BYTES = 1 << 20;

    private static final String ENDING = ".yaml";

    public Path directory() {
        return home.etc().resolve("specs");
    }

    public List<String> names() throws IOException {
        return Stream.concat(Directories.list(directory()).stream(), Directories.list(handedDown()).stream())
                .filter(Files::isRegularFile)
                .map(file -> file.getFileName().toString())
                .filter(name -> name.endsWith(ENDING))
                .map(name -> name.substring(0, name.length() - ENDING.length()))
                .filter(ServerNames::isSpec)
                .distinct()
                .sorted()
                .toList();
    }

    /** Throws {@link RefusedException} if there is none. */
    public byte[] read(String name) throws IOException {
        Path file = Stream.of(directory(), handedDown())
                .map(place -> place.resolve(ServerNames.spec(name) + ENDING))
                .filter(Files::isRegularFile)
                .findFirst()
                .orElseThrow(() -> new RefusedException(
                        ErrorCode.UNKNOWN_SPEC,
                        "The server has no spec " + Values.quote(name) + ". Write it as specs/" + name + ENDING
                                + " in Reeve's settings directory."));
        if (Files.size(file) > MAX_BYTES) {
            throw new IOException(file + " is larger than the limit of 1 MB");
        }
        return Files.readAllBytes(file);
    }

    void keep(String name, byte[] text) throws IOException {
        Path own = directory().resolve(ServerNames.spec(name) + ENDING);
        if (Files.exists(own) && !Arrays.equals(Files.readAllBytes(own), text)) {
            throw new IOException(own + " is another spec of that name; rename one of the two");
        }
        Directories.createPrivate(handedDown());
        Path draft = Files.write(Files.createTempFile(handedDown(), ".", ""), text);
        Directories.sync(draft);
        Directories.rename(draft, handedDown().resolve(name + ENDING));
    }

    private Path handedDown() {
        return home.state().resolve("server/specs");
    }
}
