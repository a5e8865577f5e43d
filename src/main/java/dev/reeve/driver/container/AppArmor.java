package dev.reeve.driver.container;

import dev.reeve.base.archive.BundledFiles;
import dev.reeve.base.linux.AppArmorPolicy;
import dev.reeve.base.linux.Errno;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.AppArmorChoice;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Chooses a container's AppArmor profile, and loads Reeve's own when it is missing. The host's profiles attach by path
 * to the programs of a container that has none.
 */
public record AppArmor(UserNamespace realm) {
    /** A profile that is loaded is never replaced, so the name must change whenever {@code apparmor.txt} does. */
    public static final String PROFILE = "reeve-container-v1";

    private static final String PARSER = "apparmor_parser";

    /** Without it, a parser of version 3 or later leaves the rules about sockets unenforced. Older ones lack it. */
    private static final Path ABI = Path.of("/etc/apparmor.d/abi/3.0");

    private static final ReentrantLock LOADING = new ReentrantLock();

    /** The source of Reeve's profile, for AppArmor 3 or later. */
    public static String source() {
        return "abi <abi/3.0>,\n\n" + rules();
    }

    private static String rules() {
        return BundledFiles.read(AppArmor.class, "apparmor.txt").replace("@NAME@", PROFILE);
    }

    /** The profile to start a container in, which is loaded by then. Empty if it is to be unconfined. */
    Optional<String> profileFor(AppArmorChoice choice) throws IOException, InterruptedException {
        if (!AppArmorPolicy.isEnabled()) {
            return Optional.empty();
        }
        return switch (choice) {
            case AppArmorChoice.Unconfined _ -> Optional.empty();
            case AppArmorChoice.Named named -> Optional.of(named.profile());
            case AppArmorChoice.Default _ -> load().isEmpty() ? Optional.of(PROFILE) : Optional.empty();
        };
    }

    /**
     * Loads Reeve's profile unless it is there. Returns why this agent cannot load one, with the remedy; containers
     * then run without. Any other failure is thrown, so that a fault never leaves a container unconfined.
     */
    public Optional<String> load() throws IOException, InterruptedException {
        if (AppArmorPolicy.isLoaded(PROFILE)) {
            return Optional.empty();
        }
        if (realm.tools().find(PARSER).isEmpty()) {
            return realm.tools().objectionTo(PARSER);
        }
        if (UserNamespace.isRootless()) {
            return Optional.of(
                    "only root can load a profile; run `reeve doctor --apparmor-profile container"
                            + " | sudo tee /etc/apparmor.d/reeve-container | sudo apparmor_parser -r`, or install Reeve's .deb");
        }
        LOADING.lockInterruptibly();
        try {
            if (!AppArmorPolicy.isLoaded(PROFILE)) {
                realm.plainly(PARSER, "--replace", "--skip-cache").run(Files.exists(ABI) ? source() : rules());
            }
            return Optional.empty();
        } catch (IOException failure) {
            String why = Errno.explain(failure).replace(';', ',');
            if (why.contains("Permission denied")) {
                return Optional.of("this agent may not load a profile, as inside another container;"
                        + " load the output of `reeve doctor --apparmor-profile container` on the host");
            }
            throw new IOException(
                    "cannot load the AppArmor profile for containers (" + why
                            + "); repair the package apparmor, or set `security_opt: [apparmor=unconfined]`",
                    failure);
        } finally {
            LOADING.unlock();
        }
    }
}
