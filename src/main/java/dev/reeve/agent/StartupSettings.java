package dev.reeve.agent;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.ManifestHost;
import dev.reeve.manifest.settings.AgentSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The settings that an agent starts with. Nobody sees an error when the keeper restarts an agent, so in that case an
 * invalid {@code agent.yaml} is replaced by the last agent's copy.
 *
 * @param alert reports that the copy was used
 */
record StartupSettings(AgentSettings settings, Optional<String> alert) {
    private static final Logger LOG = LoggerFactory.getLogger(StartupSettings.class);

    static StartupSettings read(ReeveHome home, ManifestHost host, boolean restarted) throws IOException {
        Path file = home.agentSettings();
        Path copy = home.state().resolve("agent.yaml.last");
        try {
            AgentSettings settings = AgentSettings.read(file, host);
            keepCopy(file, copy);
            return new StartupSettings(settings, Optional.empty());
        } catch (InvalidManifestException | IOException invalid) {
            if (!restarted || Files.notExists(copy)) {
                throw invalid;
            }
            String alert = "The agent was restarted with its last valid settings, because " + file
                    + " cannot be used. `reeve doctor` says why. Correct it, and restart the agent.";
            LOG.warn(alert);
            return new StartupSettings(AgentSettings.read(copy, host), Optional.of(alert));
        }
    }

    private static void keepCopy(Path file, Path copy) {
        try {
            String text = Files.exists(file) ? Files.readString(file) : "";
            if (text.isEmpty() && Files.notExists(copy)) {
                Files.createFile(copy); // this saves a first start two syncs
            } else if (Files.notExists(copy) || !Files.readString(copy).equals(text)) {
                Directories.replace(copy, text);
            }
        } catch (IOException failure) {
            LOG.warn("cannot keep a copy of the settings: {}", Errno.explain(failure));
        }
    }
}
