package dev.reeve.driver.microvm;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.reeve.base.linux.OpenDirectory;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Recognises a command that starts the init of the image in {@code root}, which must run as PID 1. A false positive is
 * harmless: the command gets the PID that it would have in a container.
 */
record ImageInit(Path root, String searchPath, String workingDir) {
    private static final int MAX_SCRIPT_BYTES = 64 << 10;

    /** Files of s6-overlay 3, and of versions 1 and 2. Images start it through many different entrypoints. */
    private static final List<String> S6_OVERLAY =
            List.of("/package/admin/s6-overlay", "/command/s6-overlay-suexec", "/etc/s6/init/init-stage1");

    private static final String NAMES =
            "init|systemd|tini(?:-static)?(?:-a\\w+64)?|dumb-init|catatonit|docker-init|my_init"
                    + "|s6-svscan|s6-overlay-suexec|runit(?:-init)?|openrc-init";
    private static final Pattern PROGRAM = Pattern.compile("(?:.*/)?(?:" + NAMES + ")");
    private static final Pattern EXEC =
            Pattern.compile("\\bexec\\s+[\"']?(?:[\\w./-]*/)?(?:" + NAMES + ")(?![\\w./-])");

    boolean isStartedBy(List<String> command) {
        return S6_OVERLAY.stream().anyMatch(path -> locate(path).isPresent())
                || PROGRAM.matcher(command.getFirst()).matches()
                || command.stream().anyMatch(argument -> EXEC.matcher(argument).find())
                || program(command.getFirst()).stream().anyMatch(ImageInit::isInitOrStartsOne);
    }

    private Optional<Path> program(String name) {
        Stream<String> directories = name.contains("/") ? Stream.of("") : Stream.of(searchPath.split(":", -1));
        return directories
                .map(directory -> Path.of(workingDir).resolve(directory).resolve(name))
                .flatMap(path -> locate(path.toString()).stream())
                .filter(Files::isRegularFile)
                .findFirst();
    }

    private static boolean isInitOrStartsOne(Path file) {
        if (PROGRAM.matcher(file.toString()).matches()) {
            return true;
        }
        try (InputStream input = Files.newInputStream(file)) {
            String text = new String(input.readNBytes(MAX_SCRIPT_BYTES), ISO_8859_1);
            boolean interpretedByInit = PROGRAM.matcher(text.split("\\s", 2)[0]).matches();
            return text.startsWith("#!")
                    && (interpretedByInit || EXEC.matcher(text).find());
        } catch (IOException unreadable) {
            return false;
        }
    }

    /** A rootless agent cannot read every file of an image. */
    private Optional<Path> locate(String path) {
        try {
            return OpenDirectory.locate(root, path);
        } catch (IOException unreadable) {
            return Optional.empty();
        }
    }
}
