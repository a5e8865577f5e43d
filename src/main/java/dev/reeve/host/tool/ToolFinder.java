package dev.reeve.host.tool;

import static java.util.stream.Collectors.joining;

import dev.reeve.base.error.Objection;
import dev.reeve.base.error.ObjectionException;
import dev.reeve.base.linux.MountGuard;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Finds host programs from the settings, or in {@code PATH} and the matching {@code sbin} directories. */
public record ToolFinder(Map<String, Path> named, String searchPath) {
    private static final Map<String, String> PACKAGES = Map.ofEntries(
            Map.entry("apparmor_parser", "apparmor"),
            Map.entry("wg", "wireguard-tools"),
            Map.entry("ip", "iproute2"),
            Map.entry("nft", "nftables"),
            Map.entry("dnsmasq", "dnsmasq-base"),
            Map.entry("newuidmap", "uidmap"),
            Map.entry("newgidmap", "uidmap"),
            Map.entry("mke2fs", "e2fsprogs"),
            Map.entry("debugfs", "e2fsprogs"),
            Map.entry("lvm", "lvm2"),
            Map.entry("ssh", "openssh-client"));

    /** These are found in the {@code PATH} of the user's command, which no setting changes. */
    private static final Set<String> CALLERS_TOOLS = Set.of("git", "ssh");

    public Optional<String> find(String name) {
        Stream<Path> candidates = named.containsKey(name)
                ? Stream.ofNullable(named.get(name))
                : Stream.of(searchPath, searchPath.replaceAll("/bin(?=:|$)", "/sbin"))
                        .flatMap(directories -> Arrays.stream(directories.split(":", -1)))
                        .filter(directory -> directory.startsWith("/"))
                        .map(directory -> Path.of(directory, name));
        return candidates
                .filter(MountGuard.searchable())
                .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
                .findFirst()
                .map(Path::toString);
    }

    /** Returns the {@code PATH} for a tool that runs other programs, without directories on unresponsive mounts. */
    public String pathForTools() {
        Predicate<Path> searchable = MountGuard.searchable();
        return Arrays.stream(searchPath.split(":", -1))
                .filter(directory -> searchable.test(Path.of(directory)))
                .collect(joining(":"));
    }

    /** Returns the cause and the remedy if the program cannot be found. */
    public Optional<Objection> objectionTo(String name) {
        return find(name).isPresent() ? Optional.empty() : Optional.of(notFound(name));
    }

    private Objection notFound(String name) {
        if (named.containsKey(name)) {
            return new Objection(
                    named.get(name) + " is not an executable file", "correct tools." + name + " in agent.yaml");
        }
        String setting = CALLERS_TOOLS.contains(name) ? "" : ", or add its directory to tools.path in agent.yaml";
        String remedy = "install the package " + PACKAGES.getOrDefault(name, name) + setting;
        return new Objection(name + " is not in Reeve's PATH", remedy);
    }

    /** Returns a command line that starts with the program's path. */
    public List<String> command(String name, List<String> arguments) throws IOException {
        String program = find(name).orElseThrow(() -> new ObjectionException(notFound(name)));
        return Stream.concat(Stream.of(program), arguments.stream()).toList();
    }

    public List<String> command(String name, String... arguments) throws IOException {
        return command(name, List.of(arguments));
    }

    /** Returns the program's file, with links resolved. */
    public Path realPath(String name) throws IOException {
        return Path.of(command(name).getFirst()).toRealPath();
    }
}
