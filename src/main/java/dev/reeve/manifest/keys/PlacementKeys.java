package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.integer;
import static dev.reeve.manifest.schema.ValueType.keyword;
import static dev.reeve.manifest.schema.ValueType.named;
import static dev.reeve.manifest.schema.ValueType.text;

import dev.reeve.manifest.ServerNames;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.spec.Placement;
import dev.reeve.manifest.spec.Platform;
import dev.reeve.manifest.text.YamlFields;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;

/** The keys under {@code placement}. */
final class PlacementKeys {
    static final KeySet<Placement> KEYS = new KeySet<Placement>("placement")
            .ignoring("preferences", "Reeve spreads replicas over nodes, not over labels.");
    private static final Key<String> NODE =
            KEYS.unprintedField("node", text(ServerNames::node), "The one node that may run the service.");
    private static final Key<Platform> ARCH =
            KEYS.unprintedField("arch", text(Platform::parse), "The nodes' architecture, such as amd64.");
    private static final Key<YamlFields> LABELS =
            KEYS.unprintedField("labels", named(SchemaNode.TEXT.byName()), "Labels that a node must have.");
    private static final Key<List<Placement.Constraint>> CONSTRAINTS = KEYS.field(
                    "constraints", text(Placement.Constraint::parse).set(), "Conditions such as node.labels.zone == a.")
            .prints(Placement::constraints);
    private static final Key<Integer> MAX_PER_NODE = KEYS.field(
                    "max_replicas_per_node",
                    integer(0, DeployKeys.MAX_INSTANCES),
                    "The most replicas on one node. 0 means no limit.")
            .prints(placement -> placement.maxPerNode() == 0 ? null : placement.maxPerNode());
    private static final Key<Placement.OnLost> ON_LOST = KEYS.field(
                    "on_lost", keyword(Placement.OnLost.class), "What happens to a replica whose node is lost.")
            .prints(Placement::onLost);

    private PlacementKeys() {}

    static Placement read(Section placement) {
        List<Placement.Constraint> constraints = new ArrayList<>(placement.list(CONSTRAINTS));
        BiConsumer<String, String> require =
                (subject, value) -> constraints.add(new Placement.Constraint(subject, true, value));
        placement.get(NODE).ifPresent(node -> require.accept(Placement.NAME, node));
        placement.get(ARCH).ifPresent(platform -> require.accept(Placement.ARCHITECTURE, platform.architecture()));
        for (YamlFields.Entry label : placement.value(LABELS).entries()) {
            Optional<String> name = label.key().as(Placement::label);
            Optional<String> value = label.value().as(Placement::label);
            if (name.isPresent() && value.isPresent()) {
                require.accept(Placement.LABELS + name.get(), value.get());
            }
        }
        constraints.sort(Comparator.comparing(Placement.Constraint::toString));
        placement.finish();
        return new Placement(constraints, placement.get(MAX_PER_NODE).orElse(0), placement.orNull(ON_LOST));
    }
}
