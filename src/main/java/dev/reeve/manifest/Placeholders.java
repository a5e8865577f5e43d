package dev.reeve.manifest;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.spec.Spelling;
import dev.reeve.manifest.spec.Values;
import dev.reeve.manifest.text.Node;
import dev.reeve.manifest.text.Position;
import dev.reeve.manifest.text.Problems;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Fills a catalogue entry's {@code {{settings}}} into its tree, so that no value can change the shape around it. */
record Placeholders(Map<String, Node> values, Fields config, Problems problems) {
    private static final Pattern SYNTAX = Pattern.compile("\\{\\{ *(\\w+) *}}");

    Node.Mapping fillService(Node.Mapping service) {
        Node test = service.at("healthcheck", "test");
        boolean testIsScript = test instanceof Node.Sequence words
                && !words.items().isEmpty()
                && words.items().getFirst() instanceof Node.Scalar kind
                && Values.fold(kind.text()).equals("cmd-shell");
        Stream.concat(
                        Stream.of(service.get("command"), test),
                        testIsScript ? ((Node.Sequence) requireNonNull(test)).items().stream() : Stream.empty())
                .forEach(this::refuseInScript);
        return service.map(entry -> fill(entry.value()));
    }

    private void refuseInScript(@Nullable Node node) {
        if (node instanceof Node.Scalar script && SYNTAX.matcher(script.text()).find()) {
            problems.error(
                    script.position(),
                    "The shell would read a setting here as code. Write the command as a list, or pass the setting in its environment.");
        }
    }

    Node fill(Node node) {
        return switch (node) {
            case Node.Scalar scalar -> fill(scalar);
            case Node.Sequence(List<Node> items, Position position) ->
                new Node.Sequence(items.stream().map(this::fill).toList(), position);
            case Node.Mapping mapping -> mapping.map(entry -> fill(entry.value()));
            case Node.Empty _, Node.Broken _ -> node;
        };
    }

    private Node fill(Node.Scalar scalar) {
        Matcher found = SYNTAX.matcher(scalar.text());
        if (found.matches()) {
            return valueOf(found.group(1), scalar.position());
        }
        StringBuilder text = new StringBuilder();
        Position position = scalar.position();
        for (found.reset(); found.find(); ) {
            Node value = valueOf(found.group(1), scalar.position());
            if (!(value instanceof Node.Scalar part) || part.text().chars().anyMatch(Character::isISOControl)) {
                if (!(value instanceof Node.Broken)) {
                    problems.error(value.position(), "The setting " + found.group(1) + " must be one line of text.");
                }
                return new Node.Broken(position);
            }
            found.appendReplacement(text, Matcher.quoteReplacement(part.text()));
            position = part.position(); // a mistake in the result is the setting's
        }
        return text.isEmpty() && position.equals(scalar.position())
                ? scalar
                : new Node.Scalar(found.appendTail(text).toString(), position);
    }

    private Node valueOf(String setting, Position usedAt) {
        Node value = values.get(setting);
        if (value == null) {
            problems.error(
                    usedAt,
                    "There is no setting " + Values.quote(setting) + "." + Spelling.hint(setting, values.keySet()));
        } else if (value instanceof Node.Empty) {
            config.error("'" + setting + "' is missing.");
        }
        return value == null || value instanceof Node.Empty ? new Node.Broken(usedAt) : value;
    }
}
