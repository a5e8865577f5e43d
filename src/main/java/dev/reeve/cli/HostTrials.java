package dev.reeve.cli;

import dev.reeve.daemon.AgentEnvironment;
import dev.reeve.daemon.Build;
import dev.reeve.daemon.Units;
import dev.reeve.image.Tags;
import dev.reeve.manifest.Settings;
import dev.reeve.preflight.HostChecks;
import dev.reeve.realm.Realm;
import dev.reeve.realm.Tools;
import dev.reeve.runtime.shim.Facilities;
import dev.reeve.vm.Machines;
import java.io.IOException;
import java.util.Map;

/** Tries things on this machine as an agent that was started from here would, without one. */
record HostTrials(Context context, Settings settings) {
    HostChecks checks() throws IOException {
        Realm realm = realm();
        return new HostChecks(realm, new Machines(realm, Build.current(), settings));
    }

    Tags tags() throws IOException {
        return new Tags(realm(), settings, context.caller().environment());
    }

    private Realm realm() {
        Map<String, String> environment = context.caller().environment();
        Facilities facilities = new Facilities(
                Build.current().shim(),
                context.home(),
                settings,
                "reeve-trial-" + ProcessHandle.current().pid(),
                Units.areAllowedBy(environment));
        String searchPath = AgentEnvironment.searchPath(
                settings.toolFolders(), new AgentEnvironment(context.home()).forFreshStart(environment));
        return new Realm(facilities, new Tools(settings.tools(), searchPath));
    }
}
