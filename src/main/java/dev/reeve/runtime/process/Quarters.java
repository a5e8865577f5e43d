package dev.reeve.runtime.process;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.daemon.Home;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.linux.Account;
import dev.reeve.linux.Folders;
import dev.reeve.linux.Self;
import dev.reeve.linux.Trees;
import dev.reeve.manifest.spec.Install;
import dev.reeve.manifest.spec.Provisions;
import dev.reeve.manifest.spec.SandboxSpec;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The places that one run of a service is given: its data, its program, and the files that last as long as it does.
 *
 * @param files the folder of its secrets and its configuration, if it has any
 */
record Quarters(
        Facilities facilities, InstanceId id, ServiceSpec spec, Optional<Account> account, Optional<Path> files) {
    private static final int PASSABLE = 0711;
    private static final int PRIVATE = 0700;
    private static final int OWNER_READS = 0400;

    static Quarters of(Facilities facilities, InstanceId id, ServiceSpec spec, Optional<Path> files)
            throws IOException {
        String user = spec.process().user();
        try {
            return new Quarters(
                    facilities, id, spec, user == null ? Optional.empty() : Optional.of(Account.resolve(user)), files);
        } catch (Account.UnusableException unusable) {
            throw new IOException(unusable.getMessage(), unusable);
        }
    }

    /** Chooses the folder for a new run's files, so that it can be recorded before it is made. */
    static Optional<Path> planFiles(Facilities facilities, ServiceSpec spec, String token) throws IOException {
        Provisions provisions = spec.provisions();
        if (provisions.secrets().isEmpty() && provisions.config() == null) {
            return Optional.empty();
        }
        Optional<Path> memory = facilities.memoryFolder();
        if (memory.isEmpty() && !provisions.secrets().isEmpty()) {
            throw new IOException("there is no tmpfs for its secrets");
        }
        return Optional.of(Folders.real(memory.orElse(facilities.home().run())).resolve("reeve-" + token));
    }

    static Path dataOf(Home home, String project) {
        return home.state().resolve("data").resolve(project);
    }

    static Path dataOf(Home home, InstanceId id) {
        return dataOf(home, id.project()).resolve(id.name() + "." + id.replica());
    }

    Map<String, String> variables() throws IOException {
        Map<String, String> variables = new HashMap<>();
        variables.put("REEVE_REPLICA", Integer.toString(id.replica()));
        variables.put("PATH", spec.process().searchPath());
        Install install = spec.provisions().install();
        if (install != null) {
            variables.put(
                    "PATH",
                    facilities.programs().program(install).getParent() + ":"
                            + spec.process().searchPath());
            variables.put(
                    "REEVE_INSTALL_DIR", facilities.programs().files(install).toString());
        }
        if (spec.needsDataFolder()) {
            variables.put("REEVE_DATA_DIR", data().toString());
        }
        config().ifPresent(file -> variables.put("REEVE_CONFIG_FILE", file.toString()));
        secrets()
                .map(folder -> spec.has(SandboxSpec.Part.PRIVATE_MOUNT) ? MountPlan.SECRETS : folder)
                .ifPresent(folder -> variables.put("REEVE_SECRETS_DIR", folder.toString()));
        return variables;
    }

    /** Makes what the run needs, and returns the mounts by which its sandbox gets it. */
    List<MountPlan.Step> furnish(Map<String, SecretValue> values) throws IOException {
        if (spec.needsDataFolder()) {
            makeData();
        }
        if (files.isPresent()) {
            writeFiles(files.get(), values);
        }
        return spec.has(SandboxSpec.Part.PRIVATE_MOUNT) ? mounts(requireNonNull(spec.sandbox())) : List.of();
    }

    private void makeData() throws IOException {
        Path data = data();
        Folders.createPrivate(data);
        letPass(dataOf(facilities.home(), id.project()));
        if (Self.uid() == 0 && (Integer) Files.getAttribute(data, "unix:uid") != uid()) {
            Trees.giveTo(data, uid(), gid());
        }
    }

    private void writeFiles(Path folder, Map<String, SecretValue> values) throws IOException {
        Folders.createAnew(folder);
        if (config().isPresent()) {
            Path file = config().get();
            Folders.createAnew(requireNonNull(file.getParent()));
            Files.writeString(file, requireNonNull(spec.provisions().config()).text());
            Folders.assign(file, uid(), gid(), OWNER_READS);
            Folders.assign(file.getParent(), Self.uid(), Self.gid(), PASSABLE);
        }
        if (secrets().isPresent()) {
            writeSecrets(secrets().get(), values);
        }
        Folders.assign(folder, Self.uid(), Self.gid(), PASSABLE);
        if (folder.startsWith(Folders.real(facilities.home().run()))) {
            letPass(facilities.home().run());
        }
    }

    /** The folder is the service's alone, unless a secret in it is meant for another user or group. */
    private void writeSecrets(Path folder, Map<String, SecretValue> values) throws IOException {
        Folders.createAnew(folder);
        boolean shared = false;
        for (SecretUse use : spec.provisions().secrets()) {
            Path file = Files.write(
                    folder.resolve(use.target()),
                    requireNonNull(values.get(use.source())).reveal());
            int owner = requireNonNullElse(use.uid(), uid());
            int group = requireNonNullElse(use.gid(), gid());
            Folders.assign(file, owner, group, use.mode());
            shared |= owner != uid() || group != gid();
        }
        Folders.assign(folder, uid(), gid(), shared ? PASSABLE : PRIVATE);
    }

    /** Lets a service of another user through Reeve's own folders, though not list them. */
    private void letPass(Path folder) throws IOException {
        if (Self.uid() == 0
                && (account.isPresent()
                        || spec.provisions().secrets().stream()
                                .anyMatch(use -> use.uid() != null || use.gid() != null))) {
            for (Path step = folder; step != null && facilities.home().owns(step); step = step.getParent()) {
                Folders.letAllPass(step);
            }
        }
    }

    private List<MountPlan.Step> mounts(SandboxSpec sandbox) throws IOException {
        MountPlan plan = new MountPlan(sandbox);
        Path folder = Path.of(spec.process().workingDir());
        plan.keep(folder);
        Optional<String> program = spec.process().command().program().filter(name -> name.contains("/"));
        program.ifPresent(name -> plan.keep(folder.resolve(name)));
        if (secrets().isPresent()) {
            plan.addSecrets(secrets().get());
        }
        plan.hide(Stream.concat(facilities.home().folders().stream(), Stream.of(facilities.keyFile()))
                .toList());
        plan.open(data());
        if (config().isPresent()) {
            plan.show(requireNonNull(config().get().getParent()));
        }
        if (spec.provisions().install() != null) {
            plan.show(facilities.programs().files(spec.provisions().install()));
        }
        return plan.steps();
    }

    /** Without links, which may lie in a folder that the sandbox hides. */
    private Path data() throws IOException {
        return Folders.real(dataOf(facilities.home(), id));
    }

    private Optional<Path> config() {
        return files.flatMap(folder ->
                Optional.ofNullable(spec.provisions().config()).map(file -> folder.resolve("config", file.name())));
    }

    private Optional<Path> secrets() {
        return files.filter(_ -> !spec.provisions().secrets().isEmpty()).map(folder -> folder.resolve("secrets"));
    }

    private int uid() {
        return account.map(Account::uid).orElseGet(Self::uid);
    }

    private int gid() {
        return account.filter(_ -> Self.uid() == 0).map(Account::gid).orElseGet(Self::gid);
    }
}
