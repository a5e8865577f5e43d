package dev.reeve.manifest;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.text.YamlNode;
import java.util.Optional;

/** The top-level volumes, networks or configs. Each is read when a service first names it, so unused ones do no harm. */
final class TopLevelResources {
    private final String kind;
    private final String project;
    private final YamlFields top;

    TopLevelResources(String kind, String project, YamlFields top) {
        this.kind = kind;
        this.project = project;
        this.top = top;
    }

    boolean has(String key) {
        return all().mapping().get(key) != null;
    }

    /** Throws {@link InvalidValueException} if there is none. */
    YamlFields get(String key) {
        YamlFields all = all();
        YamlNode.Entry entry = all.mapping().entries().get(key);
        if (entry == null) {
            String hint = Spelling.hint(key, all.mapping().entries().keySet());
            throw new InvalidValueException("There is no " + kind + " " + Values.quote(key) + " under the top-level '"
                    + kind + "s'." + (hint.isEmpty() ? " Declare it there." : hint));
        }
        YamlFields fields = all.valueOf(entry).fields();
        fields.ignore("labels", "they have no meaning for Reeve.");
        return fields;
    }

    /** The machine's name for one. An older spelling has it under {@code external}. */
    Mount.Named name(String key, YamlFields fields) {
        Optional<YamlFields> older = fields.field("external")
                .filter(field -> field.node() instanceof YamlNode.Mapping)
                .map(YamlField::fields);
        boolean external =
                older.isPresent() || fields.get("external", Values::bool).orElse(false);
        Optional<String> olderName = older.flatMap(inner -> inner.get("name", Mount.Named::check));
        older.ifPresent(YamlFields::rejectUnknown);
        String name = fields.get("name", Mount.Named::check)
                .or(() -> olderName)
                .orElseGet(() -> external ? Mount.Named.check(key) : ownName(key));
        return new Mount.Named(key, name, external);
    }

    String ownName(String key) {
        return Mount.Named.check(project + "_" + key);
    }

    private YamlFields all() {
        return top.fields(kind + "s");
    }
}
