package dev.reeve.manifest.catalog;

import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourcePosition;
import dev.reeve.manifest.text.YamlFields;
import dev.reeve.manifest.text.YamlNode;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Fills a catalogue entry's {@code {{settings}}} into its tree, so that no value can change the tree's structure. */
record CatalogPlaceholders(Map<String, YamlNode> values, YamlFields config, Problems problems) {
    private static final Pattern SYNTAX = Pattern.compile("\\{\\{ *(\\w+) *}}");

    YamlNode.Mapping fillService(YamlNode.Mapping service) {
        YamlNode test = service.at("healthcheck", "test");
        refuseInScript(service.get("command"));
        refuseInScript(test);
        if (test instanceof YamlNode.Sequence list && isScript(list.items())) {
            list.items().forEach(this::refuseInScript);
        }
        return service.map(entry -> fill(entry.value()));
    }

    private static boolean isScript(List<YamlNode> test) {
        return !test.isEmpty()
                && test.getFirst() instanceof YamlNode.Scalar kind
                && Values.normalize(kind.text()).equals("cmd-shell");
    }

    private void refuseInScript(@Nullable YamlNode node) {
        if (node instanceof YamlNode.Scalar script
                && SYNTAX.matcher(script.text()).find()) {
            String advice = "Write the command as a list, or pass the setting in its environment.";
            problems.error(script.position(), "The shell would read a setting here as code. " + advice);
        }
    }

    YamlNode fill(YamlNode node) {
        return node.mapScalars(this::fillScalar);
    }

    private YamlNode fillScalar(YamlNode.Scalar scalar) {
        Matcher found = SYNTAX.matcher(scalar.text());
        if (found.matches()) {
            return valueOf(found.group(1), scalar.position());
        }
        StringBuilder text = new StringBuilder();
        SourcePosition position = scalar.position();
        for (found.reset(); found.find(); ) {
            YamlNode value = valueOf(found.group(1), scalar.position());
            if (!(value instanceof YamlNode.Scalar part) || part.text().chars().anyMatch(Character::isISOControl)) {
                if (!(value instanceof YamlNode.Broken)) {
                    problems.error(value.position(), "The setting " + found.group(1) + " must be one line of text.");
                }
                return new YamlNode.Broken(position);
            }
            found.appendReplacement(text, Matcher.quoteReplacement(part.text()));
            position = part.position(); // an error in the result is reported at the setting
        }
        return text.isEmpty() && position.equals(scalar.position())
                ? scalar
                : new YamlNode.Scalar(found.appendTail(text).toString(), position);
    }

    private YamlNode valueOf(String setting, SourcePosition usedAt) {
        YamlNode value = values.get(setting);
        if (value == null) {
            problems.error(usedAt, Spelling.noSuch("setting", setting, values.keySet()));
        } else if (value instanceof YamlNode.Empty) {
            config.error("'" + setting + "' is missing.");
        }
        return value == null || value instanceof YamlNode.Empty ? new YamlNode.Broken(usedAt) : value;
    }
}
