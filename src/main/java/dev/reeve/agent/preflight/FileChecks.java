package dev.reeve.agent.preflight;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.MountGuard;
import dev.reeve.base.linux.UserAccount;
import dev.reeve.base.value.Values;
import dev.reeve.host.install.InstalledPrograms;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.manifest.spec.InstallSpec;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.manifest.spec.SandboxSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.util.List;
import java.util.Optional;

/**
 * Checks a process's working directory and program.
 *
 * @param oneOff whether to let a command that cannot be run fail at its launch, with exit code 126 or 127
 */
record FileChecks(ServiceSpec spec, HostCapabilities capabilities, FindingCollector findings, boolean oneOff) {
    private static final int OTHERS_WRITE = 0022;

    void run() throws IOException {
        ProcessSpec process = spec.process();
        Path directory = MountGuard.check(Path.of(process.workingDir()));
        InstallSpec install = spec.provisions().install();
        Optional<String> program = process.command().program();
        if (!Files.isDirectory(directory)) {
            findings.errorThatMayPass(
                    "its working_dir " + directory + " is not a directory; create it, or correct the path");
        } else if (program.isPresent()
                && (install == null
                        || (capabilities.programs().isInstalled(install)
                                && !install.program().equals(program.get())))) {
            program(program.get(), directory, capabilities.programs().searchPath(spec));
        }
        if (install != null && install.pin() == null) {
            findings.warning(install.program() + " is not installed yet; `reeve up` fetches it");
        } else if (install != null) {
            installed(install);
        }
        for (String path :
                spec.sandbox() == null ? List.<String>of() : spec.sandbox().writable()) {
            if (!Files.exists(MountGuard.check(Path.of(path)))) {
                findings.errorThatMayPass("its sandbox's writable path " + path + " does not exist; create it");
            }
        }
        if (process.user() != null && spec.needsDataDirectory()) {
            dataDirectoryAccess(process.user());
        }
    }

    private void program(String name, Path directory, String searchPath) throws IOException {
        Path notExecutable = null;
        // Stop at the first match, as execvp does. A later directory in PATH may be on a hung mount.
        for (String entry : name.contains("/") ? List.of("") : List.of(searchPath.split(":", -1))) {
            Path file = MountGuard.check(directory.resolve(entry).resolve(name));
            if (Files.isRegularFile(file) && Files.isExecutable(file)) {
                if (Files.getPosixFilePermissions(file).contains(PosixFilePermission.OTHERS_WRITE)) {
                    findings.warning("any user can change " + file.normalize() + "; run chmod o-w on it");
                }
                return;
            }
            if (notExecutable == null && Files.isRegularFile(file)) {
                notExecutable = file;
            }
        }
        if (oneOff) {
            return;
        }
        if (notExecutable != null) {
            findings.error(notExecutable.normalize() + " is not executable; run chmod +x on it");
        } else {
            String where = name.contains("/")
                    ? "there is no file " + directory.resolve(name).normalize()
                    : Values.quote(name) + " is not in the service's PATH";
            findings.errorThatMayPass(where + "; install it, or correct the command");
        }
    }

    private void installed(InstallSpec install) throws IOException {
        InstalledPrograms programs = capabilities.programs();
        Path program;
        try {
            program = programs.program(install).toRealPath();
        } catch (NoSuchFileException gone) {
            findings.errorThatMayPass(
                    install.program() + " is no longer in " + programs.base() + "; `reeve up` fetches it again");
            return;
        }
        Path base = programs.base().toRealPath();
        String reinstall =
                "delete " + base.resolve(requireNonNull(install.pin()).folder()) + ", and `reeve up` fetches it again";
        if (!program.startsWith(base)) {
            findings.error("its installed program leads to " + program + ", outside " + base + "; " + reinstall);
            return;
        }
        if (!Files.isRegularFile(program) || !Files.isExecutable(program)) {
            findings.error(program + " is not executable, or is on a noexec mount; move install.base in agent.yaml, or "
                    + reinstall);
        }
        for (Path path = program; path != null && path.startsWith(base); path = path.getParent()) {
            int owner = (Integer) Files.getAttribute(path, "unix:uid");
            if (((Integer) Files.getAttribute(path, "unix:mode") & OTHERS_WRITE) != 0
                    || (owner != 0 && owner != CurrentProcess.uid())) {
                findings.error("other users can change " + path + "; "
                        + (path.equals(base) ? "give it to the agent's user, and run chmod go-w on it" : reinstall));
                return;
            }
        }
    }

    /**
     * Warns if the user may be unable to reach its data directory. Reeve makes its own directories traversable, but not
     * their parents. It is only a warning, because a group or an ACL may grant access.
     */
    private void dataDirectoryAccess(String user) throws IOException {
        UserAccount account;
        try {
            account = UserAccount.resolve(user);
        } catch (UserAccount.UnusableException reportedAtLaunch) {
            return;
        }
        for (Path path = capabilities.home().state(); path != null && account.uid() != 0; path = path.getParent()) {
            boolean isReplaced = spec.has(SandboxSpec.Part.READ_ONLY) && path.startsWith("/tmp");
            if (!capabilities.home().owns(path)
                    && !isReplaced
                    && Files.exists(path)
                    && (Integer) Files.getAttribute(path, "unix:uid") != account.uid()
                    && !Files.getPosixFilePermissions(path).contains(PosixFilePermission.OTHERS_EXECUTE)) {
                findings.warning(path + " may keep " + account.name()
                        + " from its data directory; run chmod o+x on it, or move REEVE_HOME");
            }
        }
    }
}
