package dev.reeve.manifest;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.manifest.spec.RestartPolicy;
import java.nio.file.Path;
import java.util.Locale;

/** Whether a project uses Reeve's defaults or Compose's. The name of its first file decides for all its files. */
public enum Dialect {
    REEVE,
    COMPOSE;

    /** A node keeps a server's spec under this name, in a directory that is named after the spec. */
    public static final String DEPLOYED_SPEC = ".reeve-spec.yaml";

    public RestartPolicy restart(boolean job) {
        return this == COMPOSE ? RestartPolicy.NEVER : job ? RestartPolicy.JOB_DEFAULT : RestartPolicy.SERVICE_DEFAULT;
    }

    public RestartPolicy.Rerun rerun() {
        return this == COMPOSE ? RestartPolicy.Rerun.UP : RestartPolicy.Rerun.BOOT;
    }

    public static Dialect of(Path first) {
        Path named = first.endsWith(DEPLOYED_SPEC) ? requireNonNullElse(first.getParent(), first) : first;
        return String.valueOf(named.getFileName()).toLowerCase(Locale.ROOT).contains("compose") ? COMPOSE : REEVE;
    }
}
