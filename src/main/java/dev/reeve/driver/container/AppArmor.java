package dev.reeve.driver.container;

import dev.reeve.base.archive.BundledFiles;
import dev.reeve.base.error.Objection;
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
 * Chooses a container's AppArmor profile, and loads Reeve's profile if necessary. Without a profile, the host's
 * profiles would attach by path to the container's programs.
 */
public record AppArmor(UserNamespace userNamespace) {
    /** A loaded profile is never replaced, so this name must change whenever {@code apparmor.txt} does. */
    public static final String PROFILE = "reeve-container-v1";

    private static final String PARSER = "apparmor_parser";

    /** Parsers from version 3 need this file to enforce socket rules. Older parsers do not have it. */
    private static final Path ABI = Path.of("/etc/apparmor.d/abi/3.0");

    private static final ReentrantLock LOADING = new ReentrantLock();

    /** Returns the source of Reeve's profile, for AppArmor 3 or later. */
    public static String source() {
        return "abi <abi/3.0>,\n\n" + rules();
    }

    private static String rules() {
        return BundledFiles.read(AppArmor.class, "apparmor.txt").replace("@NAME@", PROFILE);
    }

    /** Returns the profile for a container, after loading it if it is Reeve's. Empty means unconfined. */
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
     * Loads Reeve's profile unless it is already loaded. If this agent is not able to load profiles, returns the cause
     * and the remedy, and containers run without one. Throws on any other failure, so that a fault never leaves a
     * container unconfined.
     */
    public Optional<Objection> load() throws IOException, InterruptedException {
        if (AppArmorPolicy.isLoaded(PROFILE)) {
            return Optional.empty();
        }
        if (userNamespace.tools().find(PARSER).isEmpty()) {
            return userNamespace.tools().objectionTo(PARSER);
        }
        if (UserNamespace.isRootless()) {
            String remedy = "run `reeve doctor --apparmor-profile container | sudo tee /etc/apparmor.d/reeve-container"
                    + " | sudo apparmor_parser -r`, or install Reeve's .deb";
            return Optional.of(new Objection("only root can load a profile", remedy));
        }
        LOADING.lockInterruptibly();
        try {
            if (!AppArmorPolicy.isLoaded(PROFILE)) {
                String profile = Files.exists(ABI) ? source() : rules();
                userNamespace.asAgentUser(PARSER, "--replace", "--skip-cache").run(profile);
            }
            return Optional.empty();
        } catch (IOException failure) {
            String why = Errno.explain(failure);
            if (why.contains("Permission denied")) { // apparmor_parser has no exit code for this
                return Optional.of(new Objection(
                        "this agent may not load a profile, as inside another container",
                        "load the output of `reeve doctor --apparmor-profile container` on the host"));
            }
            String remedy = "repair the package apparmor, or set `security_opt: [apparmor=unconfined]`";
            throw new IOException("cannot load the AppArmor profile for containers (" + why + "); " + remedy, failure);
        } finally {
            LOADING.unlock();
        }
    }
}
