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

/** A server's specs: the user's, and those received from the parent server. Nothing is cached. */
public record ServedSpecs(ReeveHome home) {
    static final int MAX_BYTES = 1 << 20;

    private static final String EXTENSION = ".yaml";

    public Path directory() {
        return home.etc().resolve("specs");
    }

    public List<String> names() throws IOException {
        return Stream.concat(Directories.list(directory()).stream(), Directories.list(receivedDirectory()).stream())
                .filter(Files::isRegularFile)
                .map(file -> file.getFileName().toString())
                .filter(name -> name.endsWith(EXTENSION))
                .map(name -> name.substring(0, name.length() - EXTENSION.length()))
                .filter(ServerNames::isSpec)
                .distinct()
                .sorted()
                .toList();
    }

    /** Throws {@link RefusedException} if there is none. */
    public byte[] read(String name) throws IOException {
        Path file = Stream.of(directory(), receivedDirectory())
                .map(place -> place.resolve(ServerNames.spec(name) + EXTENSION))
                .filter(Files::isRegularFile)
                .findFirst()
                .orElseThrow(() -> new RefusedException(
                        ErrorCode.UNKNOWN_SPEC,
                        "The server has no spec " + Values.quote(name) + ". Write it as specs/" + name + EXTENSION
                                + " in Reeve's settings directory."));
        if (Files.size(file) > MAX_BYTES) {
            throw new IOException(file + " is larger than the limit of 1 MB");
        }
        return Files.readAllBytes(file);
    }

    void keep(String name, byte[] text) throws IOException {
        Path local = directory().resolve(ServerNames.spec(name) + EXTENSION);
        if (Files.exists(local) && !Arrays.equals(Files.readAllBytes(local), text)) {
            throw new IOException(local + " is a different spec with the same name; rename one of the two");
        }
        Directories.createPrivate(receivedDirectory());
        Path draft = Files.write(Files.createTempFile(receivedDirectory(), ".", ""), text);
        Directories.sync(draft);
        Directories.rename(draft, receivedDirectory().resolve(name + EXTENSION));
    }

    private Path receivedDirectory() {
        return home.state().resolve("server/specs");
    }
}
