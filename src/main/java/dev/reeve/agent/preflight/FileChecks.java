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
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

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
        Stream<Path> places = name.contains("/")
                ? Stream.of(directory)
                : Arrays.stream(searchPath.split(":", -1)).map(directory::resolve);
        List<Path> found = new ArrayList<>();
        Optional<Path> runnable = Optional.empty();
        // Stop at the first match, as execvp does. A later directory in PATH may be on a hung mount.
        for (Iterator<Path> rest = places.iterator(); runnable.isEmpty() && rest.hasNext(); ) {
            Path file = MountGuard.check(rest.next().resolve(name));
            if (Files.isRegularFile(file)) {
                found.add(file);
                runnable = Optional.of(file).filter(Files::isExecutable);
            }
        }
        if (oneOff && runnable.isEmpty()) {
            return;
        }
        if (found.isEmpty()) {
            String where = name.contains("/")
                    ? "there is no file " + directory.resolve(name).normalize()
                    : Values.quote(name) + " is not in the service's PATH";
            findings.errorThatMayPass(where + "; install it, or correct the command");
        } else if (runnable.isEmpty()) {
            findings.error(found.getFirst().normalize() + " is not executable; run chmod +x on it");
        } else if (Files.getPosixFilePermissions(runnable.get()).contains(PosixFilePermission.OTHERS_WRITE)) {
            findings.warning("any user can change " + runnable.get().normalize() + "; run chmod o-w on it");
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
        String afresh =
                "delete " + base.resolve(requireNonNull(install.pin()).folder()) + ", and `reeve up` fetches it again";
        if (!program.startsWith(base)) {
            findings.error("its installed program leads to " + program + ", outside " + base + "; " + afresh);
            return;
        }
        if (!Files.isRegularFile(program) || !Files.isExecutable(program)) {
            findings.error(program + " is not executable, or is on a noexec mount; move install.base in agent.yaml, or "
                    + afresh);
        }
        for (Path step = program; step != null && step.startsWith(base); step = step.getParent()) {
            int owner = (Integer) Files.getAttribute(step, "unix:uid");
            if (((Integer) Files.getAttribute(step, "unix:mode") & OTHERS_WRITE) != 0
                    || (owner != 0 && owner != CurrentProcess.uid())) {
                findings.error("other users can change " + step + "; "
                        + (step.equals(base) ? "give it to the agent's user, and run chmod go-w on it" : afresh));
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
        } catch (UserAccount.UnusableException toldAtLaunch) {
            return;
        }
        for (Path step = capabilities.home().state(); step != null && account.uid() != 0; step = step.getParent()) {
            boolean isReplaced = spec.has(SandboxSpec.Part.READ_ONLY) && step.startsWith("/tmp");
            if (!capabilities.home().owns(step)
                    && !isReplaced
                    && Files.exists(step)
                    && (Integer) Files.getAttribute(step, "unix:uid") != account.uid()
                    && !Files.getPosixFilePermissions(step).contains(PosixFilePermission.OTHERS_EXECUTE)) {
                findings.warning(step + " may keep " + account.name()
                        + " from its data directory; run chmod o+x on it, or move REEVE_HOME");
            }
        }
    }
}
