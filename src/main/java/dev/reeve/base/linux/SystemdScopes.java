package dev.reeve.base.linux;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Uses systemd scopes to get a cgroup outside the caller's unit and login session. */
public final class SystemdScopes {
    /** The variables that systemd sets for a unit's main process, and that its children must not inherit. */
    public static final Set<String> OWN_VARIABLES =
            Set.of("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", "LISTEN_FDS", "LISTEN_PID", "LISTEN_FDNAMES");

    private SystemdScopes() {}

    public static boolean isSystemdRunning() {
        return Files.isDirectory(Path.of("/run/systemd/system"));
    }

    /** A user's manager and all its scopes stop at the user's last logout, unless lingering is enabled. */
    public static boolean scopesOutliveLogout() {
        return CurrentProcess.uid() == 0 || Files.exists(Path.of("/var/lib/systemd/linger", CurrentProcess.userName()));
    }

    /** Whether a cgroup is below the current user's systemd manager. Always false for root. */
    public static boolean isOfUserManager(Path cgroup) {
        return CurrentProcess.uid() != 0 && cgroup.toString().contains("/user@" + CurrentProcess.uid() + ".service/");
    }

    /** Whether a process is directly in the unit's cgroup. */
    public static boolean runsIn(String unit, long pid) {
        return KernelFile.read("/proc/" + pid + "/cgroup").contains("/" + unit + "\n");
    }

    /** Returns a command prefix that runs a program, with the same PID, in a new delegated scope. */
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

    /** Returns the variable that locates the user's manager. After {@code su}, the inherited one can be wrong. */
    public static Map<String, String> environment() {
        String given = System.getenv().getOrDefault("XDG_RUNTIME_DIR", "");
        boolean own = given.startsWith("/") && Files.isWritable(Path.of(given));
        return Map.of("XDG_RUNTIME_DIR", own ? given : "/run/user/" + CurrentProcess.uid());
    }
}
