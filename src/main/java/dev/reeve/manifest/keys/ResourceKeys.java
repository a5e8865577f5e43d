package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.BOOLEAN;
import static dev.reeve.manifest.schema.ValueType.text;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.text.YamlFields;
import java.util.Optional;

/** The keys that top-level volumes, networks and configs share. An unused definition is not read, and so not checked. */
final class ResourceKeys {
    /** An older spelling puts the name under {@code external}. */
    record External(boolean external, Optional<String> name) {}

    private static final ValueType<String> NAME = text(Mount.Named::check);
    private static final KeySet<External> EXTERNAL_KEYS = new KeySet<>("external");
    private static final Key<String> OLD_NAME =
            EXTERNAL_KEYS.unprintedField("name", NAME, "The older spelling of 'name'.");
    private static final ValueType<External> EXTERNAL = BOOLEAN.map(flag -> new External(flag, Optional.empty()))
            .orMapping(EXTERNAL_KEYS, old -> Optional.of(new External(true, old.get(OLD_NAME))));

    final KeySet<Mount.Named> keys;
    final Key<External> external;
    private final Key<String> name;
    private final String kind;

    ResourceKeys(String kind, String nameDescription, String externalDescription) {
        this.kind = kind;
        keys = new KeySet<Mount.Named>(kind).ignoring("labels", "they have no meaning for Reeve.");
        name = keys.field("name", NAME, nameDescription).prints(Mount.Named::name);
        external = keys.field("external", EXTERNAL, externalDescription).printsIfTrue(Mount.Named::external);
    }

    /** Returns a definition under the top-level key {@code all}, or throws {@link InvalidValueException}. */
    YamlFields find(Section user, Key<YamlFields> all, String key) {
        YamlFields definitions = user.top().value(all);
        if (!definitions.names().contains(key)) {
            String hint = Spelling.hint(key, definitions.names());
            throw new InvalidValueException("There is no " + kind + " " + Values.quote(key) + " under the top-level '"
                    + all.name() + "'." + (hint.isEmpty() ? " Declare it there." : hint));
        }
        return definitions.valueOf(key).fields();
    }

    /** Returns the name that the resource has on the machine, or throws {@link InvalidValueException}. */
    Mount.Named name(String key, Section definition) {
        Optional<External> written = definition.get(external);
        boolean isExternal = written.map(External::external).orElse(false);
        String onMachine = definition
                .get(name)
                .or(() -> written.flatMap(External::name))
                .orElseGet(() -> isExternal ? Mount.Named.check(key) : defaultName(key, definition));
        return new Mount.Named(key, onMachine, isExternal);
    }

    static String defaultName(String key, Section user) {
        return Mount.Named.check(user.context().project() + "_" + key);
    }
}
