package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueTypes.integer;
import static dev.reeve.manifest.schema.ValueTypes.keyword;
import static dev.reeve.manifest.schema.ValueTypes.named;
import static dev.reeve.manifest.schema.ValueTypes.text;

import dev.reeve.manifest.ServerNames;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.spec.Placement;
import dev.reeve.manifest.spec.Platform;
import dev.reeve.manifest.text.YamlFields;
import dev.reeve.manifest.text.YamlNode;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** The keys under {@code placement}. */
final class PlacementKeys {
    static final KeySet<Placement> KEYS = new KeySet<Placement>("placement")
            .ignoring("preferences", "Reeve spreads replicas over nodes, not over labels.");
    private static final Key<String> NODE = KEYS.key(
                    "node", text(ServerNames::node), "The one node that may run the service.")
            .partOfParent()
            .notPrinted();
    private static final Key<Platform> ARCH = KEYS.key(
                    "arch", text(Platform::parse), "The nodes' architecture, such as amd64.")
            .partOfParent()
            .notPrinted();
    private static final Key<YamlFields> LABELS = KEYS.key(
                    "labels", named(SchemaNode.TEXT.byName()), "Labels that a node must have.")
            .partOfParent()
            .notPrinted();
    private static final Key<List<Placement.Constraint>> CONSTRAINTS = KEYS.key(
                    "constraints", text(Placement.Constraint::parse).set(), "Conditions such as node.labels.zone == a.")
            .partOfParent()
            .prints(Placement::constraints);
    private static final Key<Integer> MAX_PER_NODE = KEYS.key(
                    "max_replicas_per_node",
                    integer(0, DeployKeys.MAX_INSTANCES),
                    "The most replicas on one node. 0 means no limit.")
            .partOfParent()
            .prints(placement -> placement.maxPerNode() == 0 ? null : placement.maxPerNode());
    private static final Key<Placement.OnLost> ON_LOST = KEYS.key(
                    "on_lost", keyword(Placement.OnLost.class), "What happens to a replica whose node is lost.")
            .partOfParent()
            .prints(Placement::onLost);

    private PlacementKeys() {}

    static Placement read(Section placement) {
        List<Placement.Constraint> constraints = new ArrayList<>(placement.list(CONSTRAINTS));
        placement.get(NODE).ifPresent(node -> constraints.add(new Placement.Constraint(Placement.NAME, true, node)));
        placement
                .get(ARCH)
                .ifPresent(platform -> constraints.add(
                        new Placement.Constraint(Placement.ARCHITECTURE, true, platform.architecture())));
        YamlFields labels = placement.value(LABELS);
        for (YamlNode.Entry entry : labels.entries()) {
            Optional<String> name = labels.keyOf(entry).as(Placement::label);
            labels.valueOf(entry)
                    .as(Placement::label)
                    .flatMap(value -> name.map(key -> new Placement.Constraint(Placement.LABELS + key, true, value)))
                    .ifPresent(constraints::add);
        }
        constraints.sort(Comparator.comparing(Placement.Constraint::toString));
        placement.finish();
        return new Placement(constraints, placement.get(MAX_PER_NODE).orElse(0), placement.orNull(ON_LOST));
    }
}
