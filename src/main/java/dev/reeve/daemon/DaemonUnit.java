package dev.reeve.daemon;

import dev.reeve.linux.Errno;
import dev.reeve.linux.Self;
import dev.reeve.linux.Systemctl;
import dev.reeve.linux.Systemd;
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
    private final UnitFolder folder;

    private DaemonUnit(UnitSet set, UnitFolder folder) {
        this.set = set;
        this.folder = folder;
    }

    /** Empty unless systemd runs and the service is enabled, whether by Reeve or by hand. */
    public static Optional<DaemonUnit> find(Units units, String service, Writing writing) throws IOException {
        Optional<UnitFolder> folder = units.areUsable() ? UnitFolder.enabling(service, units) : Optional.empty();
        return folder.isPresent() ? Optional.of(new DaemonUnit(writing.write(), folder.get())) : Optional.empty();
    }

    /** Writes and enables them, and starts nothing. Returns whether a file changed. */
    public static boolean install(Units units, UnitSet set) throws IOException, InterruptedException {
        if (!Systemd.scopesOutliveLogout()) {
            linger();
        }
        UnitFolder folder = UnitFolder.ofManager(units);
        for (String name : set.files().keySet()) {
            if (folder.isForeign(name)) {
                throw new DaemonException(folder.path().resolve(name)
                        + " is masked, or is not Reeve's. Move it away, and run this again.");
            }
        }
        // The choices come first, so that a socket never listens wider than was asked.
        boolean chosen = folder.write(set.choices());
        boolean written = folder.write(set.files());
        Systemctl.run("reenable", set.service());
        return chosen || written;
    }

    private static void linger() throws InterruptedException {
        try {
            Systemctl.enableLingering();
        } catch (IOException refused) {
            throw new DaemonException(
                    "Your systemd would not run from boot, because lingering cannot be switched on: "
                            + Errno.reason(refused) + ". Have root run `loginctl enable-linger " + Self.uid()
                            + "`, and run this again.",
                    refused);
        }
    }

    /** Stops the daemon, and takes its units away. */
    public void uninstall() throws IOException, InterruptedException {
        stop();
        Systemctl.run("disable", set.service());
        for (String name : set.files().keySet()) {
            folder.remove(name);
            for (String dropIn : folder.dropIns(name)) {
                folder.remove(dropIn);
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

    public Path folder() {
        return folder.path();
    }

    public boolean runs(long pid) {
        return Systemd.runsIn(set.service(), pid);
    }

    /** Whether systemd is about to start it anyway, as at boot or after a crash. */
    public boolean isDue() throws IOException, InterruptedException {
        return !Systemctl.property(set.service(), "Job").isEmpty()
                || Systemctl.property(set.service(), "ActiveState").equals("activating");
    }

    /** The command that shows its log. */
    public String journal() {
        return "`journalctl " + (Self.uid() == 0 ? "--unit " : "--user-unit ") + set.service() + "`";
    }

    /** Has the units run this build. Returns whether they ran another. Fails if systemd does not answer. */
    boolean renew() throws IOException, InterruptedException {
        boolean stale = needsReload();
        boolean changed = folder.write(set.files());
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

    private DaemonException unanswered(IOException failure) {
        return new DaemonException(
                set.service() + " is enabled, but systemd cannot be asked: " + Errno.reason(failure) + ". "
                        + (Systemd.scopesOutliveLogout() ? "" : "`loginctl enable-linger` keeps yours running. ")
                        + Units.SWITCH + "=no does without it.",
                failure);
    }

    /** Returns once the daemon has said that it is ready. With {@code anew}, one that runs makes way. */
    void start(String name, boolean anew) throws IOException, InterruptedException {
        try {
            Systemctl.run(anew ? "restart" : "start", set.service());
        } catch (IOException failure) {
            String said = Systemctl.property(set.service(), "StatusText");
            throw new DaemonException(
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
