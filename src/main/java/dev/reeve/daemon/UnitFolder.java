package dev.reeve.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.linux.Folders;
import dev.reeve.linux.Systemctl;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Where Reeve writes the units of one manager. It touches only files that have its mark. */
record UnitFolder(Path path) {
    private static final Path SYSTEM = Path.of("/etc/systemd/system");
    private static final Path PACKAGED = Path.of("/lib/systemd/system");

    /** The folder in which the service has been enabled. It asks no program, since every cold start wants to know. */
    static Optional<UnitFolder> enabling(String service, Units units) {
        String wants = units.system() ? "multi-user.target.wants" : "default.target.wants";
        return candidates(units).stream()
                .filter(folder -> Files.exists(folder.resolve(wants).resolve(service)))
                .findFirst()
                .map(UnitFolder::new);
    }

    /** A user's manager may know nothing of the {@code XDG_CONFIG_HOME} of their shell. */
    static UnitFolder ofManager(Units units) throws IOException, InterruptedException {
        String searched = Systemctl.searchPath();
        List<Path> candidates = candidates(units);
        return new UnitFolder(candidates.stream()
                .filter(folder -> searched.contains(folder.toString()))
                .findFirst()
                .or(() -> candidates.reversed().stream().findFirst())
                .orElseThrow(() -> new DaemonException("HOME is not set, so there is no folder for your units.")));
    }

    private static List<Path> candidates(Units units) {
        Map<String, String> environment = units.environment();
        return units.system()
                ? List.of(SYSTEM)
                : Stream.concat(
                                Stream.ofNullable(environment.get("XDG_CONFIG_HOME"))
                                        .map(Path::of),
                                Stream.ofNullable(environment.get("HOME")).map(home -> Path.of(home, ".config")))
                        .filter(Path::isAbsolute)
                        .map(configs -> configs.resolve("systemd/user"))
                        .toList();
    }

    /** Returns whether anything changed. A file that a package has in the same words is left to the package. */
    boolean write(Map<String, String> files) throws IOException {
        boolean changed = false;
        for (Map.Entry<String, String> wanted : files.entrySet()) {
            Path file = path.resolve(wanted.getKey());
            if (path.equals(SYSTEM) && read(PACKAGED.resolve(wanted.getKey())).equals(wanted.getValue())) {
                changed |= remove(wanted.getKey());
            } else if (!isForeign(wanted.getKey()) && !read(file).equals(wanted.getValue())) {
                Folders.createOpen(requireNonNull(file.getParent()));
                Folders.replace(file, wanted.getValue());
                Files.setAttribute(file, "unix:mode", 0644);
                changed = true;
            }
        }
        return changed;
    }

    /** Also removes a folder of drop-ins that this leaves empty. Returns whether it removed the file. */
    boolean remove(String name) throws IOException {
        Path file = path.resolve(name);
        boolean removed = !isForeign(name) && Files.deleteIfExists(file);
        Path folder = requireNonNull(file.getParent());
        if (removed && !folder.equals(path) && Folders.list(folder).isEmpty()) {
            Files.delete(folder);
        }
        return removed;
    }

    /** The names of the drop-ins of a unit. */
    List<String> dropIns(String unit) throws IOException {
        return Folders.list(path.resolve(unit + ".d")).stream()
                .map(file -> path.relativize(file).toString())
                .toList();
    }

    /** An administrator's own unit of that name, or the link that masks it. */
    boolean isForeign(String name) throws IOException {
        Path file = path.resolve(name);
        return Files.exists(file, LinkOption.NOFOLLOW_LINKS)
                && (Files.isSymbolicLink(file) || !read(file).startsWith(Units.MARK));
    }

    private static String read(Path file) throws IOException {
        return Files.isRegularFile(file) ? new String(Files.readAllBytes(file), UTF_8) : "";
    }
}
