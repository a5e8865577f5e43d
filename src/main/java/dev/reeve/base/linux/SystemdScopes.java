package dev.reeve.base.linux;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Asks systemd, where it runs, for a cgroup that is apart from the caller's unit and login session. */
public final class SystemdScopes {
    /** What systemd tells a unit's main process, and no program that it starts. */
    public static final Set<String> OWN_VARIABLES =
            Set.of("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", "LISTEN_FDS", "LISTEN_PID", "LISTEN_FDNAMES");

    private SystemdScopes() {}

    public static boolean isRunning() {
        return Files.isDirectory(Path.of("/run/systemd/system"));
    }

    /** A user's own manager, and every scope in it, ends at their last logout unless they linger. */
    public static boolean scopesOutliveLogout() {
        return CurrentProcess.uid() == 0 || Files.exists(Path.of("/var/lib/systemd/linger", CurrentProcess.userName()));
    }

    /** Whether the cgroup is below the systemd of this process's user, who is not root. */
    public static boolean isOfUserManager(Cgroup cgroup) {
        return CurrentProcess.uid() != 0
                && cgroup.directory().toString().contains("/user@" + CurrentProcess.uid() + ".service/");
    }

    /** Whether a process is in the unit's own cgroup. */
    public static boolean runsIn(String unit, long pid) {
        try {
            return Files.readString(Path.of("/proc/" + pid + "/cgroup"), ISO_8859_1)
                    .lines()
                    .anyMatch(line -> line.endsWith("/" + unit));
        } catch (IOException gone) {
            return false;
        }
    }

    /** What to put before a command to run it, under the same PID, in a new scope that it may subdivide. */
    public static List<String> inDelegatedScope(String unit) {
        return List.of(
                "systemd-run",
                CurrentProcess.uid() == 0 ? "--system" : "--user",
                "--scope",
                "--quiet",
                "--collect",
                "--unit=" + unit,
                "--description=Reeve's services",
                "--property=Delegate=yes",
                "--property=TasksMax=infinity",
                "--");
    }

    /** By which systemd's tools find a user's manager. After {@code su}, the variable may name another user's. */
    public static Map<String, String> environment() {
        String given = System.getenv().getOrDefault("XDG_RUNTIME_DIR", "");
        boolean own = given.startsWith("/") && Files.isWritable(Path.of(given));
        return Map.of("XDG_RUNTIME_DIR", own ? given : "/run/user/" + CurrentProcess.uid());
    }
}
