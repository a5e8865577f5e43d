package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.text;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.YamlField;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** A service's {@code secrets}. */
public final class SecretKeys {
    private static final String DIRECTORY = "/run/secrets/";
    private static final int OWNER_READS = 0400;
    private static final ValueType<SecretUse> USE =
            text(SecretKeys::shortForm).orMapping(FileUseKeys.KEYS, SecretKeys::longForm);

    static final KeySet<ServiceSpec> KEYS = new KeySet<>("service");
    public static final Key<List<SecretUse>> SECRETS = KEYS.key(
                    "secrets", new ValueType<>(USE.schema().list(), SecretKeys::read))
            .doc("Top-level secrets that the service gets as files.")
            .restarts(uses -> Mappings.of(uses.stream(), SecretUse::target, SecretKeys::storedForm))
            .prints(spec ->
                    spec.provisions().secrets().stream().map(SecretKeys::print).toList());

    private SecretKeys() {}

    /** As in Compose, a later item replaces an earlier one with the same target. */
    private static Optional<List<SecretUse>> read(YamlField list, Section service) {
        Map<String, SecretUse> byTarget = new TreeMap<>();
        for (YamlField item : list.items()) {
            USE.read(item, service).ifPresent(use -> {
                SecretUse earlier = byTarget.put(use.target(), use);
                if (earlier != null && !earlier.name().equals(use.name())) {
                    item.warn("This replaces " + earlier.name() + ", which has the same target.");
                }
            });
        }
        return Optional.of(List.copyOf(byTarget.values()));
    }

    private static SecretUse shortForm(String name, Section service) {
        return new SecretUse(name, SecretDefinitions.use(name, service), name, null, null, defaultMode(service), 0);
    }

    private static Optional<SecretUse> longForm(Section use) {
        Optional<String> target = use.get(FileUseKeys.TARGET, text -> parseTarget(text, use.usesImage()));
        Integer uid = use.orNull(FileUseKeys.UID);
        Integer gid = use.orNull(FileUseKeys.GID);
        int mode = use.get(FileUseKeys.MODE).orElse(defaultMode(use));
        return use.require(
                FileUseKeys.SOURCE,
                name -> new SecretUse(name, SecretDefinitions.use(name, use), target.orElse(name), uid, gid, mode, 0));
    }

    /** Many entrypoints start as root and then switch to another user, and a container has no other users to hide from. */
    private static int defaultMode(Section section) {
        return section.usesImage() ? FileUseKeys.ALL_READ : OWNER_READS;
    }

    private static List<Object> storedForm(SecretUse use) {
        return switch (use) {
            case SecretUse(var _, var source, var _, var uid, var gid, var mode, var _) ->
                List.of(source, String.valueOf(uid), String.valueOf(gid), mode);
        };
    }

    private static Map<String, Object> print(SecretUse use) {
        return FileUseKeys.KEYS.print(
                new FileUseKeys.Printed(use.name(), use.target(), use.uid(), use.gid(), use.mode()));
    }

    public static String parseTarget(String text, boolean usesImage) {
        String name = text.startsWith(DIRECTORY) ? text.substring(DIRECTORY.length()) : text;
        if (name.contains("/") && usesImage) {
            return Mount.path(text.startsWith("/") ? text : DIRECTORY + text);
        }
        Values.rejectIf(
                name.contains("/"), "A process gets its secrets in one directory, so this must be a file name.");
        return SecretValue.checkName(name);
    }
}
