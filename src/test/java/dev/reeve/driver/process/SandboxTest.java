package dev.reeve.driver.process;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.host.shim.MountStep;
import dev.reeve.host.shim.MountStep.Kind;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.shim.ShimRequests;
import dev.reeve.manifest.spec.SandboxSpec;
import dev.reeve.manifest.spec.SandboxSpec.Part;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SandboxTest {
    @TempDir
    Path directory;

    private static SandboxMounts mounts(String... writable) {
        return new SandboxMounts(new SandboxSpec(List.of(Part.PRIVATE_MOUNT), List.of(), List.of(writable)));
    }

    private List<MountStep> inDirectory(SandboxMounts mounts) {
        return mounts.steps().stream()
                .filter(step -> step.target().startsWith(directory))
                .toList();
    }

    @Test
    void aReadOnlySandboxFreezesFirstAndSealsItsDevLast() {
        List<MountStep> steps = new SandboxMounts(SandboxSpec.of(Part.READ_ONLY)).steps();

        assertThat(steps)
                .startsWith(new MountStep(Kind.FREEZE, "", Path.of("/")))
                .endsWith(new MountStep(Kind.SEAL, "", Path.of("/dev")));
        assertThat(steps)
                .containsSubsequence(
                        new MountStep(Kind.COVER, "mode=755", Path.of("/dev")),
                        new MountStep(Kind.BIND_READ_ONLY, "/dev/null", Path.of("/dev/null"), true));
    }

    @Test
    void withoutAMountNamespaceNothingIsMounted() {
        assertThat(new SandboxMounts(SandboxSpec.of(Part.PRIVATE_IPC)).steps()).isEmpty();
    }

    @Test
    void aHiddenDirectoryShowsOnlyWhatIsBoundBelowIt() throws IOException {
        Path state = directory.resolve("state");
        Path data = Files.createDirectories(state.resolve("data"));
        Path key = Files.createFile(directory.resolve("key"));
        SandboxMounts mounts = mounts();
        mounts.hide(List.of(state, key, directory.resolve("missing")));
        mounts.bindWritable(data);

        assertThat(inDirectory(mounts))
                .containsExactly(
                        new MountStep(Kind.BIND_READ_ONLY, "/dev/null", key),
                        new MountStep(Kind.COVER, "mode=755", state),
                        new MountStep(Kind.BIND, data.toString(), data),
                        new MountStep(Kind.SEAL, "", state));
    }

    @Test
    void aLinkBelowAWritablePathDoesNotOpenItsTarget() throws IOException {
        Path open = Files.createDirectory(directory.resolve("open"));
        Path link = Files.createSymbolicLink(open.resolve("link"), Files.createDirectory(directory.resolve("private")));
        SandboxMounts mounts = mounts(link.toString(), open.toString());
        mounts.hide(List.of());

        assertThat(inDirectory(mounts)).containsExactly(new MountStep(Kind.BIND, open.toString(), open));
    }

    @Test
    void partsBecomeNamespacesAndCapabilities() {
        SandboxSpec sandbox = SandboxSpec.of(Part.PRIVATE_UTS, Part.DROP_CAPABILITIES, Part.NO_NEW_PRIVILEGES);
        int user = CurrentProcess.uid() == 0 ? 0 : 0x1000_0000;

        assertThat(ShimRequests.fields(Sandbox.apply(sandbox, new ShimRequest())))
                .containsExactly("capabilities=0", "no_new_privileges=1", "namespaces=" + (0x400_0000 | user));
        assertThat(ShimRequests.fields(Sandbox.apply(null, new ShimRequest()))).containsExactly("namespaces=0");
    }
}
