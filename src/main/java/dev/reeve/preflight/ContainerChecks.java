package dev.reeve.preflight;

import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.Privileges;
import dev.reeve.realm.Realm;
import dev.reeve.runtime.container.ContainerNeeds;
import java.nio.file.Files;
import java.nio.file.Path;

/** The checks of what a container needs from its host. */
record ContainerChecks(ContainerSpec container, Realm realm) {
    void tools(Findings findings) {
        new ContainerNeeds(realm).objectionsTo(container).forEach(findings::error);
        if (!realm.hasManyUsers()) {
            findings.warning(ContainerNeeds.ONE_USER);
        }
    }

    void files(Findings findings) {
        for (Mount mount : container.mounts()) {
            if (mount instanceof Mount.Bind bind && !bind.create() && !Files.exists(Path.of(bind.source()))) {
                findings.errorThatMayPass(bind.source() + " is to be mounted at " + bind.target()
                        + ", but is not there; make it, or name another");
            }
        }
        for (Privileges.Device device : container.privileges().devices()) {
            if (!Files.exists(Path.of(device.source()))) {
                findings.errorThatMayPass("there is no device " + device.source() + "; attach it, or name another");
            }
        }
    }
}
