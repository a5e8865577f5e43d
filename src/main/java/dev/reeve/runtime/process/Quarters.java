package dev.reeve.runtime.process;

import static java.util.Objects.requireNonNull;

import dev.reeve.lifecycle.InstanceId;
import dev.reeve.linux.Account;
import dev.reeve.linux.Folders;
import dev.reeve.manifest.spec.Install;
import dev.reeve.manifest.spec.SandboxSpec;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.runtime.shim.Facilities;
import dev.reeve.runtime.shim.MountPlan;
import dev.reeve.runtime.shim.Owner;
import dev.reeve.runtime.shim.RunFiles;
import dev.reeve.runtime.shim.RunNote;
import dev.reeve.runtime.shim.ShimRequest;
import dev.reeve.runtime.shim.Stage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The places that one run of a service is given, and how it finds them: by its variables and its mounts. */
record Quarters(
        Facilities facilities,
        InstanceId id,
        ServiceSpec spec,
        Optional<Account> account,
        DataFolder data,
        RunNote note) {
    /** With the instance's own data. */
    static Quarters of(Facilities facilities, Stage stage) throws IOException {
        String user = stage.spec().process().user();
        try {
            Optional<Account> account = user == null ? Optional.empty() : Optional.of(Account.resolve(user));
            return new Quarters(
                    facilities,
                    stage.id(),
                    stage.spec(),
                    account,
                    DataFolder.of(facilities.home(), stage.id()),
                    stage.note());
        } catch (Account.UnusableException unusable) {
            throw new IOException(unusable.getMessage(), unusable);
        }
    }

    Quarters with(DataFolder other) {
        return new Quarters(facilities, id, spec, account, other, note);
    }

    /** Paths are without links, which may lie in a folder that the sandbox hides. */
    Map<String, String> variables() throws IOException {
        Map<String, String> variables = new HashMap<>();
        variables.put("REEVE_REPLICA", Integer.toString(id.replica()));
        variables.put(ShimRequest.TOKEN_VARIABLE, note.token());
        variables.put("PATH", facilities.programs().searchPath(spec));
        Install install = spec.provisions().install();
        if (install != null) {
            variables.put(
                    "REEVE_INSTALL_DIR", facilities.programs().files(install).toString());
        }
        if (spec.needsDataFolder()) {
            variables.put("REEVE_DATA_DIR", Folders.real(data.path()).toString());
        }
        files().flatMap(RunFiles::config).ifPresent(file -> variables.put("REEVE_CONFIG_FILE", file.toString()));
        files().flatMap(RunFiles::secrets)
                .map(folder -> spec.has(SandboxSpec.Part.PRIVATE_MOUNT) ? MountPlan.SECRETS : folder)
                .ifPresent(folder -> variables.put("REEVE_SECRETS_DIR", folder.toString()));
        return variables;
    }

    /** Makes all that was noted for the run, and has the request lead into it. */
    ShimRequest furnish(ShimRequest request, Map<String, SecretValue> secrets, boolean ownsData) throws IOException {
        if (spec.needsDataFolder()) {
            data.make(Owner.of(account), ownsData);
            facilities.home().letPass(requireNonNull(data.path().getParent()));
        }
        if (files().isPresent()) {
            files().get().write(Owner.of(account), secrets);
            if (files().get().folder().startsWith(Folders.real(facilities.home().run()))) {
                facilities.home().letPass(facilities.home().run());
            }
        }
        return request.isolate(spec.sandbox(), spec.has(SandboxSpec.Part.PRIVATE_MOUNT) ? mounts() : List.of());
    }

    private List<MountPlan.Step> mounts() throws IOException {
        MountPlan plan = new MountPlan(requireNonNull(spec.sandbox()));
        plan.hide(Stream.concat(facilities.home().folders().stream(), Stream.of(facilities.keyFile()))
                .toList());
        Path folder = Path.of(spec.process().workingDir());
        plan.keep(folder);
        spec.process()
                .command()
                .program()
                .filter(name -> name.contains("/"))
                .map(folder::resolve)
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
            plan.show(facilities.programs().files(spec.provisions().install()));
        }
        return plan.steps();
    }

    private Optional<RunFiles> files() {
        return note.files().map(folder -> new RunFiles(folder, spec.provisions()));
    }
}
