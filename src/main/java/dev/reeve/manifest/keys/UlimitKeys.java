package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.named;
import static dev.reeve.manifest.schema.ValueType.scalar;

import dev.reeve.base.value.Ulimit;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.YamlFields;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** {@code ulimits}. */
final class UlimitKeys {
    private static final ValueType<Long> AMOUNT =
            scalar(SchemaNode.INTEGER.or(SchemaNode.pattern("^unlimited$")), Ulimit::amount);

    private static final KeySet<Ulimit> PAIR_KEYS = new KeySet<>("ulimit");
    private static final Key<Long> SOFT =
            PAIR_KEYS.field("soft", AMOUNT, "The limit that applies.").prints(Ulimit::soft);
    private static final Key<Long> HARD = PAIR_KEYS
            .field("hard", AMOUNT, "The highest value that the service can raise it to.")
            .prints(Ulimit::hard);

    static final KeySet<ServiceSpec> KEYS = new KeySet<>("service");
    static final Key<List<Ulimit>> ULIMITS = KEYS.key("ulimits", named(schema(), UlimitKeys::read))
            .doc("The kernel's resource limits, such as nofile. -1 means unlimited.")
            .restarts(limits -> byResource(limits, UlimitKeys::storedForm))
            .prints(spec -> byResource(spec.process().ulimits(), PAIR_KEYS::print));

    private UlimitKeys() {}

    private static List<Ulimit> read(YamlFields limits, Section service) {
        List<Ulimit> ulimits = new ArrayList<>();
        for (YamlFields.Entry entry : limits.entries()) {
            entry.key()
                    .as(name -> Values.keyword(name, Ulimit.Resource.class))
                    .flatMap(resource -> limitOf(resource).read(entry.value(), service))
                    .ifPresent(ulimits::add);
        }
        ulimits.sort(Comparator.comparing(Ulimit::resource));
        return ulimits;
    }

    private static ValueType<Ulimit> limitOf(Ulimit.Resource resource) {
        return AMOUNT.map(amount -> new Ulimit(resource, amount, amount)).orMapping(PAIR_KEYS, pair -> {
            Optional<Long> soft = pair.require(SOFT);
            Optional<Long> hard = pair.require(HARD);
            return soft.isPresent() && hard.isPresent()
                    ? pair.attempt(() -> new Ulimit(resource, soft.get(), hard.get()))
                    : Optional.empty();
        });
    }

    private static String storedForm(Ulimit limit) {
        return switch (limit) {
            case Ulimit(var _, long soft, long hard) -> soft + ":" + hard;
        };
    }

    private static Map<String, Object> byResource(List<Ulimit> limits, Function<Ulimit, Object> value) {
        return Mappings.of(limits.stream(), limit -> Values.name(limit.resource()), value);
    }

    private static SchemaNode schema() {
        Map<String, Object> resources = Mappings.of(
                Stream.of(Ulimit.Resource.values()),
                Values::name,
                resource -> limitOf(resource).schema().described(describe(resource)));
        return SchemaNode.mapping(resources).with("additionalProperties", false);
    }

    private static String describe(Ulimit.Resource resource) {
        return switch (resource) {
            case CPU -> "CPU time, in seconds.";
            case FSIZE -> "The size of a file.";
            case DATA -> "The size of the data segment.";
            case STACK -> "The size of the stack.";
            case CORE -> "The size of a core dump.";
            case RSS -> "Resident memory.";
            case NPROC -> "The number of the user's processes.";
            case NOFILE -> "The number of open files.";
            case MEMLOCK -> "Locked memory.";
            case AS -> "Address space.";
            case LOCKS -> "The number of file locks.";
            case SIGPENDING -> "The number of pending signals.";
            case MSGQUEUE -> "Bytes in message queues.";
            case NICE -> "The highest priority.";
            case RTPRIO -> "The highest real-time priority.";
            case RTTIME -> "Real-time CPU time, in microseconds.";
        };
    }
}
