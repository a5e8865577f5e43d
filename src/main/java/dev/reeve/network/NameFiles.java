package dev.reeve.network;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.daemon.Home;
import dev.reeve.linux.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Collectors;

/** The files from which runs' resolvers answer, so that they need no agent. Members that see the same names share one. */
record NameFiles(Path folder) {
    static NameFiles in(Home home) {
        return new NameFiles(home.state().resolve("helpers", "dns"));
    }

    /** A running shim has this path, so it must stay the same in later versions. */
    Path of(Member member) {
        String networks = member.leases().stream().map(Member.Lease::network).collect(Collectors.joining(" "));
        String view = member.project() + " " + networks + " " + new TreeMap<>(member.links());
        return folder.resolve(UUID.nameUUIDFromBytes(view.getBytes(UTF_8)).toString());
    }

    boolean exist() throws IOException {
        return !Folders.list(folder).isEmpty();
    }

    void update(Layout layout, Unready unready) throws IOException {
        Map<Path, Member> wanted = new HashMap<>();
        layout.running().forEach(member -> wanted.put(of(member), member));
        for (Map.Entry<Path, Member> each : wanted.entrySet()) {
            write(each.getKey(), new NameTable(each.getValue(), layout, unready).format());
        }
        for (Path file : Folders.list(folder)) {
            if (!wanted.containsKey(file)) {
                Files.delete(file);
            }
        }
    }

    /** Replaces the file atomically, if it differs. A resolver reads it as another user. */
    static void write(Path file, String text) throws IOException {
        if (Files.notExists(file) || !new String(Files.readAllBytes(file), UTF_8).equals(text)) {
            Path parent = requireNonNull(file.getParent());
            Path draft = parent.resolve("draft");
            Folders.createPrivate(parent);
            Folders.letAllPass(parent);
            Files.writeString(draft, text);
            Files.move(Files.setAttribute(draft, "unix:mode", 0644), file, StandardCopyOption.ATOMIC_MOVE);
        }
    }
}
