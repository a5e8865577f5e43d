package dev.reeve.server.provisioning;

import dev.reeve.base.archive.BundledFiles;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileMutex;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.base.linux.HostCommand;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.daemon.ReeveHome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;

/** A tarball of this build with a Java runtime, for machines without Reeve. It is built on first use. */
public record RuntimeTarball(ReeveHome home, BuildDirectory build, Map<String, String> environment) {
    public Path obtain() throws IOException, InterruptedException {
        Path directory = home.cache().resolve("tarball");
        Path file = directory.resolve("reeve-" + build.id() + ".tar.gz");
        try (FileMutex _ = FileMutex.on(directory)) {
            if (Files.notExists(file)) {
                FileTrees.remove(directory);
                Path work = directory.resolve("work");
                Directories.createPrivate(work);
                Files.writeString(work.resolve("install"), script("setup.sh"));
                String source = build.folder().toString();
                List<String> command =
                        List.of("sh", "-c", script("package.sh"), "package", source, BuildDirectory.version());
                Map<String, String> variables =
                        Map.of("PATH", environment.getOrDefault("PATH", ""), "LC_ALL", "C.UTF-8");
                new HostCommand(command, variables, work).text();
                Directories.sync(work.resolve("reeve.tar.gz"));
                Files.move(work.resolve("reeve.tar.gz"), file, StandardCopyOption.ATOMIC_MOVE);
                FileTrees.remove(work);
            }
            return file;
        }
    }

    /** A script that unpacks the tarball on its input below the directory {@code $1}, and links {@code reeve} into {@code $2}. */
    public static String installScript() {
        return script("install.sh");
    }

    private static String script(String name) {
        return BundledFiles.read(RuntimeTarball.class, name);
    }
}
