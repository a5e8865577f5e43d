package dev.reeve.host.daemon;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.Systemctl;
import dev.reeve.base.linux.SystemdScopes;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;

/** A daemon's units, installed: systemd starts it at boot, and commands ask systemd to start and stop it. */
public final class DaemonUnit {
    /** Units are written only for a daemon that has them, since not every path can stand in one. */
    public interface Writing {
        UnitSet write() throws IOException;
    }

    private final UnitSet set;
    private final UnitDirectory directory;

    private DaemonUnit(UnitSet set, UnitDirectory directory) {
        this.set = set;
        this.directory = directory;
    }

    /** Empty unless systemd runs and the service is enabled, whether by Reeve or by hand. */
    public static Optional<DaemonUnit> find(UnitTemplates units, String service, Writing writing) throws IOException {
        Optional<UnitDirectory> directory =
                units.areUsable() ? UnitDirectory.enabling(service, units) : Optional.empty();
        return directory.isPresent() ? Optional.of(new DaemonUnit(writing.write(), directory.get())) : Optional.empty();
    }

    /** Writes and enables them, and starts nothing. Returns whether a file changed. */
    public static boolean install(UnitTemplates units, UnitSet set) throws IOException, InterruptedException {
        if (!SystemdScopes.scopesOutliveLogout()) {
            linger();
        }
        UnitDirectory directory = UnitDirectory.ofManager(units);
        for (String name : set.files().keySet()) {
            if (directory.isForeign(name)) {
                throw new RefusedException(
                        ErrorCode.DAEMON_FAILED,
                        directory.path().resolve(name)
                                + " is masked, or is not Reeve's. Move it away, and run this again.");
            }
        }
        // The choices come first, so that a socket never listens wider than was asked.
        boolean chosen = directory.write(set.choices());
        boolean written = directory.write(set.files());
        Systemctl.run("reenable", set.service());
        return chosen || written;
    }

    private static void linger() throws InterruptedException {
        try {
            Systemctl.enableLingering();
        } catch (IOException refused) {
            throw new RefusedException(
                    ErrorCode.DAEMON_FAILED,
                    "Your systemd would not run from boot, because lingering cannot be switched on: "
                            + Errno.reason(refused) + ". Have root run `loginctl enable-linger " + CurrentProcess.uid()
                            + "`, and run this again.",
                    refused);
        }
    }

    /** Stops the daemon, and takes its units away. */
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
            // Without its file a unit has no ExecStop, so the one for shutdowns stops no service.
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

    public Path directory() {
        return directory.path();
    }

    public boolean runs(long pid) {
        return SystemdScopes.runsIn(set.service(), pid);
    }

    /** Whether systemd is about to start it anyway, as at boot or after a crash. */
    public boolean isDue() throws IOException, InterruptedException {
        return !Systemctl.property(set.service(), "Job").isEmpty()
                || Systemctl.property(set.service(), "ActiveState").equals("activating");
    }

    /** The command that shows its log. */
    public String journal() {
        return "`journalctl " + (CurrentProcess.uid() == 0 ? "--unit " : "--user-unit ") + set.service() + "`";
    }

    /** Has the units run this build. Returns whether they ran another. Fails if systemd does not answer. */
    boolean renew() throws IOException, InterruptedException {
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
            throw unanswered(failure);
        }
    }

    private RefusedException unanswered(IOException failure) {
        return new RefusedException(
                ErrorCode.DAEMON_FAILED,
                set.service() + " is enabled, but systemd cannot be asked: " + Errno.reason(failure) + ". "
                        + (SystemdScopes.scopesOutliveLogout() ? "" : "`loginctl enable-linger` keeps yours running. ")
                        + UnitTemplates.SWITCH + "=no does without it.",
                failure);
    }

    /** Returns once the daemon has said that it is ready. With {@code anew}, one that runs makes way. */
    void start(String name, boolean anew) throws IOException, InterruptedException {
        try {
            Systemctl.run(anew ? "restart" : "start", set.service());
        } catch (IOException failure) {
            String said = Systemctl.property(set.service(), "StatusText");
            throw new RefusedException(
                    ErrorCode.DAEMON_FAILED,
                    "The " + name + " did not start: " + (said.isEmpty() ? Errno.reason(failure) : said) + " See "
                            + journal() + ".",
                    failure);
        }
    }

    void stop() throws InterruptedException {
        try {
            Systemctl.run(
                    Stream.concat(Stream.of("stop"), set.running().stream()).toArray(String[]::new));
        } catch (IOException failure) {
            throw unanswered(failure);
        }
    }
}
