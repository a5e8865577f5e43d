package dev.reeve.driver.process;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.UserAccount;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.host.shim.FileOwner;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.MountPlan;
import dev.reeve.host.shim.RunContext;
import dev.reeve.host.shim.RunFiles;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.manifest.spec.InstallSpec;
import dev.reeve.manifest.spec.SandboxSpec;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The places that one run of a service is given, and how it finds them: by its variables and its mounts. */
record RunDirectories(
        HostCapabilities capabilities,
        InstanceId id,
        ServiceSpec spec,
        Optional<UserAccount> account,
        DataDirectory data,
        LaunchRecord note) {
    /** With the instance's own data. */
    static RunDirectories of(HostCapabilities capabilities, RunContext stage) throws IOException {
        String user = stage.spec().process().user();
        try {
            Optional<UserAccount> account = user == null ? Optional.empty() : Optional.of(UserAccount.resolve(user));
            return new RunDirectories(
                    capabilities,
                    stage.id(),
                    stage.spec(),
                    account,
                    DataDirectory.of(capabilities.home(), stage.id()),
                    stage.note());
        } catch (UserAccount.UnusableException unusable) {
            throw new IOException(unusable.getMessage(), unusable);
        }
    }

    RunDirectories with(DataDirectory other) {
        return new RunDirectories(capabilities, id, spec, account, other, note);
    }

    /** Paths are without links, which may lie in a directory that the sandbox hides. */
    Map<String, String> variables() throws IOException {
        Map<String, String> variables = new HashMap<>();
        variables.put("REEVE_REPLICA", Integer.toString(id.replica()));
        variables.put(ShimRequest.TOKEN_VARIABLE, note.token());
        variables.put("PATH", capabilities.programs().searchPath(spec));
        InstallSpec install = spec.provisions().install();
        if (install != null) {
            variables.put(
                    "REEVE_INSTALL_DIR", capabilities.programs().files(install).toString());
        }
        if (spec.needsDataDirectory()) {
            variables.put("REEVE_DATA_DIR", Directories.real(data.path()).toString());
        }
        files().flatMap(RunFiles::config).ifPresent(file -> variables.put("REEVE_CONFIG_FILE", file.toString()));
        files().flatMap(RunFiles::secrets)
                .map(directory -> spec.has(SandboxSpec.Part.PRIVATE_MOUNT) ? MountPlan.SECRETS : directory)
                .ifPresent(directory -> variables.put("REEVE_SECRETS_DIR", directory.toString()));
        return variables;
    }

    /** Makes all that was noted for the run, and has the request lead into it. */
    ShimRequest furnish(ShimRequest request, Map<String, SecretValue> secrets, boolean ownsData) throws IOException {
        if (spec.needsDataDirectory()) {
            data.make(FileOwner.of(account), ownsData);
            capabilities.home().letPass(requireNonNull(data.path().getParent()));
        }
        if (files().isPresent()) {
            files().get().write(FileOwner.of(account), secrets);
            if (files().get()
                    .directory()
                    .startsWith(Directories.real(capabilities.home().run()))) {
                capabilities.home().letPass(capabilities.home().run());
            }
        }
        return request.isolate(spec.sandbox(), spec.has(SandboxSpec.Part.PRIVATE_MOUNT) ? mounts() : List.of());
    }

    private List<MountPlan.Step> mounts() throws IOException {
        MountPlan plan = new MountPlan(requireNonNull(spec.sandbox()));
        plan.hide(Stream.concat(capabilities.home().directories().stream(), Stream.of(capabilities.keyFile()))
                .toList());
        Path directory = Path.of(spec.process().workingDir());
        plan.keep(directory);
        spec.process()
                .command()
                .program()
                .filter(name -> name.contains("/"))
                .map(directory::resolve)
                .ifPresent(plan::keep);
        plan.open(data.path().toRealPath());
        Optional<Path> secrets = files().flatMap(RunFiles::secrets);
        if (secrets.isPresent()) {
            plan.addSecrets(secrets.get());
        }
        Optional<Path> config = files().flatMap(RunFiles::config);
        if (config.isPresent()) {
            plan.show(requireNonNull(config.get().getParent()));
        }
        if (spec.provisions().install() != null) {
            plan.show(capabilities.programs().files(spec.provisions().install()));
        }
        return plan.steps();
    }

    private Optional<RunFiles> files() {
        return note.files().map(directory -> new RunFiles(directory, spec.provisions()));
    }
}
