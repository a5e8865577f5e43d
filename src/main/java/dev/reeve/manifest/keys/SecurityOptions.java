package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.scalar;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.spec.AppArmorChoice;
import dev.reeve.manifest.spec.Privileges;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The values of {@code security_opt}. */
final class SecurityOptions {
    static final String NO_SECCOMP = "seccomp=unconfined";
    private static final List<String> KEYWORDS = List.of(
            "no-new-privileges",
            "no-new-privileges=true",
            "no-new-privileges=false",
            NO_SECCOMP,
            "apparmor=unconfined",
            "label=disable");

    static final ValueType<String> TYPE = scalar(
            SchemaNode.keywords(KEYWORDS)
                    .or(SchemaNode.pattern("^(no-new-privileges:(true|false)|seccomp:unconfined|label:disable)$"))
                    .or(SchemaNode.pattern("^apparmor[:=]" + AppArmorChoice.NAME + "$"))
                    .named("securityOption"),
            SecurityOptions::parse);

    private SecurityOptions() {}

    private static String parse(String text) {
        String option = text.strip().replaceFirst("[:=]", "=");
        if (!option.startsWith(AppArmorChoice.OPTION)) {
            return Values.keyword(option, KEYWORDS);
        }
        String profile = option.substring(AppArmorChoice.OPTION.length());
        Values.matching(profile, AppArmorChoice.NAME, "is not the name of an AppArmor profile.");
        return Values.normalize(profile).equals(AppArmorChoice.UNCONFINED) ? Values.normalize(option) : option;
    }

    /** As in Docker, the last profile wins. */
    static @Nullable String apparmorProfile(List<String> options) {
        return options.stream()
                .filter(option -> option.startsWith(AppArmorChoice.OPTION))
                .map(option -> option.substring(AppArmorChoice.OPTION.length()))
                .reduce((_, later) -> later)
                .filter(profile -> !profile.equals(AppArmorChoice.UNCONFINED))
                .orElse(null);
    }

    static List<String> print(ServiceSpec spec) {
        Privileges privileges = spec.requireContainer().privileges();
        List<String> options = new ArrayList<>();
        if (privileges.noNewPrivileges()) {
            options.add("no-new-privileges=true");
        }
        if (!privileges.seccomp() && !privileges.privileged()) {
            options.add(NO_SECCOMP);
        }
        if (privileges.apparmorProfile() != null || AppArmorChoice.isDeclaredUnconfined(spec)) {
            options.add(
                    AppArmorChoice.OPTION + Objects.toString(privileges.apparmorProfile(), AppArmorChoice.UNCONFINED));
        }
        return options;
    }
}
