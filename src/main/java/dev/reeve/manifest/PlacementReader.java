package dev.reeve.manifest;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.Placement;
import dev.reeve.manifest.spec.Platform;
import dev.reeve.manifest.text.YamlNode;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Reads {@code placement}, which may also stand under {@code deploy}, as in Compose. */
final class PlacementReader {
    private PlacementReader() {}

    static Placement read(YamlFields service, YamlFields deploy) {
        if (service.field("placement").isPresent()) {
            deploy.refuse("placement", "The service has a 'placement' of its own. Keep one of the two.");
        }
        YamlFields fields = (service.field("placement").isPresent() ? service : deploy).fields("placement");
        List<Placement.Constraint> constraints =
                new ArrayList<>(fields.each("constraints", Placement.Constraint::parse));
        fields.get("node", text -> new Placement.Constraint(Placement.NAME, true, ServerNames.node(text)))
                .ifPresent(constraints::add);
        fields.get(
                        "arch",
                        text -> new Placement.Constraint(
                                Placement.ARCHITECTURE,
                                true,
                                Platform.parse(text).architecture()))
                .ifPresent(constraints::add);
        YamlFields labels = fields.fields("labels");
        for (YamlNode.Entry entry : labels.entries()) {
            Optional<String> name = labels.keyOf(entry).as(Placement::label);
            labels.valueOf(entry)
                    .as(Placement::label)
                    .flatMap(value -> name.map(key -> new Placement.Constraint(Placement.LABELS + key, true, value)))
                    .ifPresent(constraints::add);
        }
        constraints.sort(Comparator.comparing(Placement.Constraint::toString));
        Placement placement = new Placement(
                constraints,
                fields.get("max_replicas_per_node", text -> Values.integer(text, 0, PolicyReader.MAX_INSTANCES))
                        .orElse(0),
                fields.get("on_lost", text -> Values.keyword(text, Placement.OnLost.class))
                        .orElse(null));
        fields.ignore("preferences", "Reeve spreads replicas over nodes, not over labels.");
        fields.rejectUnknown();
        return placement;
    }
}
