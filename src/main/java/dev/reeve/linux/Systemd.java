package dev.reeve.linux;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Asks systemd, where it runs, for a cgroup that is apart from the caller's unit and login session. */
public final class Systemd {
    private Systemd() {}

    public static boolean isRunning() {
        return Files.isDirectory(Path.of("/run/systemd/system"));
    }

    /** A user's own manager, and every scope in it, ends at their last logout unless they linger. */
    public static boolean scopesOutliveLogout() {
        return Self.uid() == 0 || Files.exists(Path.of("/var/lib/systemd/linger", System.getProperty("user.name", "")));
    }

    /** Whether the cgroup is below the systemd of this process's user, who is not root. */
    public static boolean isOfUserManager(Cgroup cgroup) {
        return Self.uid() != 0 && cgroup.folder().toString().contains("/user@" + Self.uid() + ".service/");
    }

    /** What to put before a command to run it, under the same PID, in a new scope that it may subdivide. */
    public static List<String> inDelegatedScope(String unit) {
        return List.of(
                "systemd-run",
                Self.uid() == 0 ? "--system" : "--user",
                "--scope",
                "--quiet",
                "--collect",
                "--unit=" + unit,
                "--description=Reeve's services",
                "--property=Delegate=yes",
                "--property=TasksMax=infinity",
                "--");
    }

    /** By which {@code systemd-run} finds a user's manager. */
    public static Map<String, String> environment() {
        return Map.of("XDG_RUNTIME_DIR", System.getenv().getOrDefault("XDG_RUNTIME_DIR", "/run/user/" + Self.uid()));
    }
}
