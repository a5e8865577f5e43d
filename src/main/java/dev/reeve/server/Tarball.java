package dev.reeve.server;

import dev.reeve.daemon.Build;
import dev.reeve.daemon.Home;
import dev.reeve.linux.Exclusive;
import dev.reeve.linux.Folders;
import dev.reeve.linux.HostCommand;
import dev.reeve.linux.Trees;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;

/** This build with a Java runtime of its own, for machines that have none. It is made when it is first asked for. */
public record Tarball(Home home, Build build, Map<String, String> environment) {
    public Path obtain() throws IOException, InterruptedException {
        Path folder = home.cache().resolve("tarball");
        Path file = folder.resolve("reeve-" + build.id() + ".tar.gz");
        try (Exclusive _ = Exclusive.on(folder)) {
            if (Files.notExists(file)) {
                Trees.remove(folder);
                Path work = folder.resolve("work");
                Folders.createPrivate(work);
                Files.writeString(work.resolve("install"), Scripts.read("setup.sh"));
                new HostCommand(
                                List.of(
                                        "sh",
                                        "-c",
                                        Scripts.read("package.sh"),
                                        "package",
                                        build.folder().toString()),
                                Map.of("PATH", environment.getOrDefault("PATH", ""), "LC_ALL", "C.UTF-8"),
                                work)
                        .text();
                Folders.sync(work.resolve("reeve.tar.gz"));
                Files.move(work.resolve("reeve.tar.gz"), file, StandardCopyOption.ATOMIC_MOVE);
                Trees.remove(work);
            }
            return file;
        }
    }
}
