package dev.reeve.manifest.spec;

import java.util.List;

/** The AppArmor profile that a container asks for. It applies only on a host that has AppArmor. */
public sealed interface AppArmorChoice {
    String OPTION = "apparmor=";
    String UNCONFINED = "unconfined";

    /** Compose files name it to mean the default. */
    String DOCKERS_DEFAULT = "docker-default";

    String NAME = "[\\w/][\\w./@+-]{0,254}";

    /** Reeve's profile. */
    record Default() implements AppArmorChoice {}

    record Unconfined() implements AppArmorChoice {}

    /** A profile that the host's owner has loaded. */
    record Named(String profile) implements AppArmorChoice {}

    /**
     * As in Docker, a named profile applies to a privileged container too. Specs from other versions have
     * {@code apparmor=unconfined} only in {@code declared}.
     */
    static AppArmorChoice of(ServiceSpec spec) {
        Privileges privileges = spec.requireContainer().privileges();
        String named = privileges.apparmorProfile();
        if (named != null) {
            return named.equals(DOCKERS_DEFAULT) ? new Default() : new Named(named);
        }
        return privileges.privileged() || isDeclaredUnconfined(spec) ? new Unconfined() : new Default();
    }

    static boolean isDeclaredUnconfined(ServiceSpec spec) {
        return List.of(spec.declared().getOrDefault("security_opt", "").split("\0", -1))
                .contains(OPTION + UNCONFINED);
    }
}
