package dev.reeve.manifest.spec;

import java.util.regex.Pattern;

/** The AppArmor profile that a container asks for. It applies only on a host that has AppArmor. */
public sealed interface AppArmorChoice {
    String OPTION = "apparmor=";
    String UNCONFINED = "unconfined";

    /** Compose files name it to mean the default. */
    String DOCKERS_DEFAULT = "docker-default";

    Pattern NAME = Pattern.compile("[\\w/][\\w./@+-]{0,254}");

    /** Reeve's own. */
    record Default() implements AppArmorChoice {}

    record Unconfined() implements AppArmorChoice {}

    /** One that the host's owner has loaded. */
    record Named(String profile) implements AppArmorChoice {}
}
