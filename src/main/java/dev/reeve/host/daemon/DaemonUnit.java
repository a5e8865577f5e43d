package dev.reeve.host.daemon;

import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.Systemctl;
import dev.reeve.base.linux.SystemdScopes;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;

/** A daemon's installed systemd units. systemd starts the daemon at boot, and commands control it through systemd. */
public record DaemonUnit(UnitSet set, UnitDirectory directory) {
    /** Renders the units. It is called only if they are installed, because some paths cannot appear in a unit. */
    public interface Renderer {
        UnitSet render() throws IOException;
    }

    /** Returns empty unless systemd is running and the service is enabled, by Reeve or by hand. */
    public static Optional<DaemonUnit> find(UnitTemplates units, String service, Renderer renderer) throws IOException {
        Optional<UnitDirectory> directory =
                units.areUsable() ? UnitDirectory.enabling(service, units) : Optional.empty();
        return directory.isPresent()
                ? Optional.of(new DaemonUnit(renderer.render(), directory.get()))
                : Optional.empty();
    }

    /** Writes and enables the units without starting them. Returns true if a file changed. */
    public static boolean install(UnitTemplates units, UnitSet set) throws IOException, InterruptedException {
        if (!SystemdScopes.scopesOutliveLogout()) {
            enableLingering();
        }
        UnitDirectory directory = UnitDirectory.ofManager(units);
        for (String name : set.files().keySet()) {
            if (directory.isForeign(name)) {
                throw DaemonFailure.of(directory.path().resolve(name)
                        + " is masked, or is not Reeve's. Move it away, and run this again.");
            }
        }
        // Write the drop-ins first, so that a socket never listens on more addresses than requested.
        boolean chosen = directory.write(set.choices());
        boolean written = directory.write(set.files());
        Systemctl.run("reenable", set.service());
        return chosen || written;
    }

    private static void enableLingering() throws InterruptedException {
        try {
            Systemctl.enableLingering();
        } catch (IOException refused) {
            throw DaemonFailure.of(
                    "Your user's systemd would not start at boot, because lingering cannot be enabled: "
                            + Errno.reason(refused) + ". Have root run `loginctl enable-linger " + CurrentProcess.uid()
                            + "`, and run this again.",
                    refused);
        }
    }

    /** Stops the daemon and removes its units. */
    public void uninstall() throws IOException, InterruptedException {
        stop();
        Systemctl.run("disable", set.service());
        for (String name : set.files().keySet()) {
            directory.remove(name);
            for (String dropIn : directory.dropIns(name)) {
                directory.remove(dropIn);
            }
        }
        Systemctl.run("daemon-reload");
        for (String name : set.files().keySet()) {
            // A unit whose file is gone has no ExecStop, so stopping the shutdown unit leaves services running.
            if (name.endsWith(".service")
                    && Systemctl.property(name, "LoadState").equals("not-found")
                    && Systemctl.property(name, "ActiveState").equals("active")) {
                Systemctl.run("stop", name);
            }
        }
    }

    public String service() {
        return set.service();
    }

    public Path path() {
        return directory.path();
    }

    public boolean runs(long pid) {
        return SystemdScopes.runsIn(set.service(), pid);
    }

    /** Returns true if systemd is about to start the daemon anyway, as at boot or after a crash. */
    public boolean isDue() throws IOException, InterruptedException {
        return !Systemctl.property(set.service(), "Job").isEmpty()
                || Systemctl.property(set.service(), "ActiveState").equals("activating");
    }

    /** Returns the command that shows the daemon's log. */
    public String journal() {
        return "`journalctl " + (CurrentProcess.uid() == 0 ? "--unit " : "--user-unit ") + set.service() + "`";
    }

    /** Updates the units to run this build. Returns true if they changed. Fails if systemd does not respond. */
    boolean update() throws IOException, InterruptedException {
        boolean stale = needsReload();
        boolean changed = directory.write(set.files());
        if (changed) {
            Systemctl.run("reenable", set.service());
        } else if (stale) {
            Systemctl.run("daemon-reload");
        }
        return changed;
    }

    private boolean needsReload() throws InterruptedException {
        try {
            return Systemctl.property(set.service(), "NeedDaemonReload").equals("yes");
        } catch (IOException failure) {
            throw systemdUnavailable(failure);
        }
    }

    private RefusedException systemdUnavailable(IOException failure) {
        String cause = set.service() + " is enabled, but systemd is not responding: " + Errno.reason(failure) + ". ";
        String linger = SystemdScopes.scopesOutliveLogout()
                ? ""
                : "`loginctl enable-linger` keeps your user's systemd running. ";
        return DaemonFailure.of(cause + linger + "Set " + UnitTemplates.SWITCH + "=no to bypass systemd.", failure);
    }

    /** Returns when the daemon is ready. With {@code restart}, replaces a running daemon. */
    void start(String name, boolean restart) throws IOException, InterruptedException {
        try {
            Systemctl.run(restart ? "restart" : "start", set.service());
        } catch (IOException failure) {
            String statusText = Systemctl.property(set.service(), "StatusText");
            String reason = statusText.isEmpty() ? Errno.reason(failure) : statusText;
            throw DaemonFailure.of("The " + name + " did not start: " + reason + " See " + journal() + ".", failure);
        }
    }

    void stop() throws InterruptedException {
        try {
            Systemctl.run(
                    Stream.concat(Stream.of("stop"), set.running().stream()).toArray(String[]::new));
        } catch (IOException failure) {
            throw systemdUnavailable(failure);
        }
    }
}
