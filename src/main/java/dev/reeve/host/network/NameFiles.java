package dev.reeve.host.network;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.base.linux.Directories;
import dev.reeve.host.daemon.ReeveHome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Collectors;

/** The files from which runs' resolvers answer without the agent. Members that see the same names share a file. */
record NameFiles(Path directory) {
    static NameFiles in(ReeveHome home) {
        return new NameFiles(home.state().resolve("helpers", "dns"));
    }

    /** Returns the member's file. Running shims hold this path, so later versions must derive the same one. */
    Path of(NetworkMember member) {
        String networks =
                member.leases().stream().map(NetworkMember.Lease::network).collect(Collectors.joining(" "));
        String view = member.project() + " " + networks + " " + new TreeMap<>(member.links());
        return directory.resolve(UUID.nameUUIDFromBytes(view.getBytes(UTF_8)).toString());
    }

    boolean exist() throws IOException {
        return !Directories.list(directory).isEmpty();
    }

    void update(NetworkLayout layout, UnreadyMembers unready) throws IOException {
        Map<Path, NetworkMember> wanted = new HashMap<>();
        layout.running().forEach(member -> wanted.put(of(member), member));
        for (Map.Entry<Path, NetworkMember> each : wanted.entrySet()) {
            write(each.getKey(), new NameTable(each.getValue(), layout, unready).format());
        }
        for (Path file : Directories.list(directory)) {
            if (!wanted.containsKey(file)) {
                Files.delete(file);
            }
        }
    }

    /** Replaces the file atomically if it differs. It is world-readable, since a resolver runs as another user. */
    static void write(Path file, String text) throws IOException {
        if (Files.notExists(file) || !new String(Files.readAllBytes(file), UTF_8).equals(text)) {
            Path parent = requireNonNull(file.getParent());
            Path draft = parent.resolve("draft");
            Directories.createPrivate(parent);
            Directories.allowTraversal(parent);
            Files.writeString(draft, text);
            Files.move(Files.setAttribute(draft, "unix:mode", 0644), file, StandardCopyOption.ATOMIC_MOVE);
        }
    }
}
