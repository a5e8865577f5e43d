package dev.reeve.driver;

import dev.reeve.base.value.Ulimit;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.driver.common.ContainerContext;
import dev.reeve.driver.common.HostIdentity;
import dev.reeve.driver.common.ImageUser;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.tool.ToolFinder;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.FakeHost;
import dev.reeve.manifest.settings.AgentSettings;
import dev.reeve.manifest.spec.ImageDefaults;
import dev.reeve.manifest.spec.ImagePin;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** A home in a temporary directory, for tests that prepare runs and never start them. */
public record TestHost(Path directory) {
    public static final Ulimit FILE_LIMIT = new Ulimit(Ulimit.Resource.NOFILE, 1024, 4096);

    private static final ImagePin PIN = new ImagePin("sha256:0", null, "root", List.of(), List.of());
    private static final ImageDefaults.Timing NO_TIMING =
            new ImageDefaults.Timing(Duration.ZERO, Duration.ZERO, 0, Duration.ZERO, Duration.ZERO);
    private static final ImageDefaults EMPTY_IMAGE =
            new ImageDefaults(List.of(), List.of(), Map.of(), "", "", "", null, NO_TIMING);

    /** Returns the spec of the service {@code web}, with these keys in flow style. */
    public static ServiceSpec service(String keys) {
        return FakeHost.withManifest("services:\n  web: {" + keys + "}\n")
                .load()
                .services()
                .getFirst();
    }

    public HostCapabilities capabilities() {
        ReeveHome home = ReeveHome.of(Map.of("REEVE_HOME", directory.toString()), directory, 0);
        return new HostCapabilities(directory.resolve("reeve-shim"), home, AgentSettings.DEFAULT, "reeve-test", false);
    }

    public UserNamespace userNamespace() {
        return new UserNamespace(
                capabilities(),
                new ToolFinder(Map.of(), directory.resolve("bin").toString()));
    }

    public RunContext run(String keys) {
        ServiceSpec declared = service(keys);
        ServiceSpec spec = declared.usesImage() ? declared.pinned(PIN, EMPTY_IMAGE) : declared;
        InstanceId id = new InstanceId("shop", "web", 2);
        LaunchRecord record =
                LaunchRecord.parse("name=run." + id + "\0token=ab\0files=" + directory.resolve("reeve-ab"));
        return new RunContext(id, spec, record, other -> {
            throw new IOException(other + " is not running");
        });
    }

    /** Returns a run of an empty image as user 70. */
    public ContainerContext container(String keys) {
        RunContext run = run("image: box, command: [serve], working_dir: /app, " + keys);
        return new ContainerContext(
                run, directory, new ImageUser(70, 71, List.of(71, 72), "/home/web"), new HostIdentity("web", null));
    }
}
