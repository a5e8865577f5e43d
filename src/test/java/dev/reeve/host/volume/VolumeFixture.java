package dev.reeve.host.volume;

import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.host.tool.ToolFinder;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.host.vm.MicrovmHost;
import dev.reeve.manifest.settings.AgentSettings;
import java.nio.file.Path;
import java.util.Map;

/** Volumes in a temporary home. It has no shim and no host tools, so a test that needs one fails. */
record VolumeFixture(ReeveHome home, Volumes volumes) {
    static VolumeFixture in(Path directory) {
        ReeveHome home = ReeveHome.of(Map.of("REEVE_HOME", directory.toString()), directory, 0);
        BuildDirectory build = new BuildDirectory(directory.resolve("no-build"));
        UserNamespace namespace = new UserNamespace(
                new HostCapabilities(build.shim(), home, AgentSettings.DEFAULT, "reeve-test", false),
                new ToolFinder(Map.of(), ""));
        return new VolumeFixture(
                home, new Volumes(namespace, new MicrovmHost(namespace, build, AgentSettings.DEFAULT)));
    }

    Path metadataFile(String volume) {
        return home.state().resolve("volumes", volume, "volume.json");
    }
}
