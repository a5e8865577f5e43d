package dev.reeve.host.tool;

import static java.util.stream.Collectors.joining;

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

/** Finds host programs: by a setting, or in {@code PATH} and the {@code sbin} directories beside those in it. */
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

    /** These are looked for in a command's own {@code PATH}, which no setting changes. */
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

    /** The {@code PATH} for a tool that runs others. It leaves out directories on a mount that does not answer. */
    public String pathForTools() {
        Predicate<Path> searchable = MountGuard.searchable();
        return Arrays.stream(searchPath.split(":", -1))
                .filter(directory -> searchable.test(Path.of(directory)))
                .collect(joining(":"));
    }

    /** Why it cannot be had, with the remedy. */
    public Optional<String> objectionTo(String name) {
        if (find(name).isPresent()) {
            return Optional.empty();
        }
        return Optional.of(
                named.containsKey(name)
                        ? named.get(name) + " is no program; correct tools." + name + " in agent.yaml"
                        : name + " is not in Reeve's PATH; install the package " + PACKAGES.getOrDefault(name, name)
                                + (CALLERS_TOOLS.contains(name)
                                        ? ""
                                        : ", or add its directory to tools.path in agent.yaml"));
    }

    /** With the program's path in place of its name. */
    public List<String> command(String name, List<String> arguments) throws IOException {
        String program =
                find(name).orElseThrow(() -> new IOException(objectionTo(name).orElse(name + " has just appeared")));
        return Stream.concat(Stream.of(program), arguments.stream()).toList();
    }

    public List<String> command(String name, String... arguments) throws IOException {
        return command(name, List.of(arguments));
    }
}
