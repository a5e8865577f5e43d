package dev.reeve.cli;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.snakeyaml.engine.v2.api.Dump;
import org.snakeyaml.engine.v2.api.DumpSettings;
import org.snakeyaml.engine.v2.common.FlowStyle;
import org.snakeyaml.engine.v2.common.ScalarStyle;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.Tag;
import org.snakeyaml.engine.v2.representer.StandardRepresenter;
import org.snakeyaml.engine.v2.schema.CoreSchema;

/** Writes a resolved project as YAML that reads back as the same project, in Reeve and in YAML 1.1 tools. */
final class ManifestYaml extends StandardRepresenter {
    private static final Pattern TYPED_IN_OLD_YAML = Pattern.compile("(?i)y|n|yes|no|on|off|[\\d_:.+-]+");

    private ManifestYaml(DumpSettings settings) {
        super(settings);
    }

    static String write(Map<String, Object> project) {
        DumpSettings settings = DumpSettings.builder()
                .setSchema(new CoreSchema())
                .setDefaultFlowStyle(FlowStyle.BLOCK)
                .setSplitLines(false)
                .build();
        return new Dump(settings, new ManifestYaml(settings)).dumpToString(escaped(project));
    }

    @Override
    protected Node representScalar(Tag tag, String value, ScalarStyle style) {
        boolean misread =
                tag.equals(Tag.STR) && TYPED_IN_OLD_YAML.matcher(value).matches();
        return super.representScalar(tag, value, misread ? ScalarStyle.SINGLE_QUOTED : style);
    }

    /** Doubles each dollar sign in a value. The copy also shares no part, which would be written as an alias. */
    private static @Nullable Object escaped(@Nullable Object value) {
        return switch (value) {
            case String text -> text.replace("$", "$$");
            case List<?> items ->
                new ArrayList<>(items.stream().map(ManifestYaml::escaped).toList());
            case Map<?, ?> entries -> {
                Map<Object, @Nullable Object> copy = new LinkedHashMap<>();
                entries.forEach((key, item) -> copy.put(key, escaped(item)));
                yield copy;
            }
            case null, default -> value;
        };
    }
}
