package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.integer;
import static dev.reeve.manifest.schema.ValueType.scalar;

import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.Dialect;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.spec.ResourceLimits;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlNode;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A service's resource limits. Compose allows most of them under {@code deploy.resources} too. */
public final class LimitKeys {
    private static final int MAX_CPUS = 4096;
    private static final double MIN_CPUS = 0.01; // the kernel's smallest quota, 1 ms in 100
    private static final int MAX_SHARES = 262_144;
    private static final int MAX_PIDS = 4_194_304;

    // As in Docker, 0 means no limit. For the number of processes, so does -1.
    private static final ValueType<ByteSize> MEMORY = scalar(
            SchemaNode.SIZE, text -> text.strip().equals("0") ? new ByteSize(0) : ByteSize.parse(text, "1m", "1024t"));
    private static final ValueType<Integer> SHARES =
            scalar(SchemaNode.INTEGER, text -> text.strip().equals("0") ? 0 : Values.integer(text, 2, MAX_SHARES));
    private static final ValueType<Double> CORES = scalar(SchemaNode.NUMBER, LimitKeys::parseCores);
    private static final ValueType<Integer> PROCESSES = integer(-1, MAX_PIDS);

    private static final KeySet<Void> LIMIT_KEYS = new KeySet<>("limits");
    private static final Key<ByteSize> LIMITS_MEMORY = LIMIT_KEYS.alias("memory", MEMORY, "The same as 'mem_limit'.");
    private static final Key<Double> LIMITS_CPUS = LIMIT_KEYS.alias("cpus", CORES, "The same as the service's 'cpus'.");
    private static final Key<Integer> LIMITS_PIDS = LIMIT_KEYS.alias("pids", PROCESSES, "The same as 'pids_limit'.");

    private static final KeySet<Void> RESERVATION_KEYS = new KeySet<Void>("reservations")
            .ignoring("cpus", "Reeve reserves only memory.")
            .refusing("devices generic_resources", "List the device files under 'devices'.");
    private static final Key<ByteSize> RESERVED_MEMORY =
            RESERVATION_KEYS.alias("memory", MEMORY, "The same as 'mem_reservation'.");

    static final KeySet<Void> RESOURCE_KEYS = new KeySet<>("resources");
    private static final Key<Section> LIMITS = RESOURCE_KEYS
            .group("limits", LIMIT_KEYS, "The most that each replica may use.")
            .notPrinted();
    private static final Key<Section> RESERVATIONS = RESOURCE_KEYS
            .group("reservations", RESERVATION_KEYS, "What is reserved for each replica.")
            .notPrinted();

    static final KeySet<ServiceSpec> KEYS = new KeySet<>("service");
    private static final Key<ByteSize> MEM_LIMIT = KEYS.key("mem_limit", MEMORY)
            .doc("A hard limit on each replica's memory, such as 512m.")
            .orAlias(LimitKeys::limits, LIMITS_MEMORY)
            .onlyIf(size -> size.bytes() > 0)
            .restarts()
            .prints(spec -> spec.limits().memory());
    private static final Key<ByteSize> MEM_RESERVATION = KEYS.key("mem_reservation", MEMORY)
            .doc("The memory reserved for each replica. Default: its mem_limit, or none in a Compose file.")
            .orAlias(LimitKeys::reservations, RESERVED_MEMORY)
            .appliesLive(spec -> spec.limits().reservation())
            .prints(LimitKeys::printReservation);
    private static final Key<Double> CPUS = KEYS.key("cpus", CORES)
            .doc("A CPU quota in cores, from 0.01.")
            .orAlias(LimitKeys::limits, LIMITS_CPUS)
            .onlyIf(cpus -> cpus > 0)
            .restarts()
            .prints(spec -> spec.limits().cpus());
    private static final Key<Integer> CPU_SHARES = KEYS.key("cpu_shares", SHARES)
            .doc("The service's weight when services compete for the CPU. The usual weight is 1024.")
            .onlyIf(shares -> shares > 0)
            .restarts()
            .prints(spec -> spec.limits().cpuShares());
    private static final Key<Integer> PIDS_LIMIT = KEYS.key("pids_limit", PROCESSES)
            .doc("A limit on the number of processes and threads.")
            .orAlias(LimitKeys::limits, LIMITS_PIDS)
            .onlyIf(pids -> pids > 0)
            .restarts()
            .prints(spec -> spec.limits().pids());

    private LimitKeys() {}

    public static ResourceLimits read(Section service, Dialect dialect) {
        ByteSize limit = service.orNull(MEM_LIMIT);
        ResourceLimits limits =
                new ResourceLimits(limit, service.orNull(CPU_SHARES), service.orNull(CPUS), service.orNull(PIDS_LIMIT));
        Optional<ByteSize> reservation = service.get(MEM_RESERVATION);
        if (limit != null && reservation.isPresent() && reservation.get().bytes() > limit.bytes()) {
            String reason = "This is more than the memory limit of " + limit + ".";
            service.refuse(MEM_RESERVATION, reason);
            reservations(service).refuse(RESERVED_MEMORY, reason);
        }
        List.of(limits(service), reservations(service), resources(service)).forEach(Section::finish);
        ByteSize reserved = reservation.orElse(dialect == Dialect.COMPOSE ? new ByteSize(0) : null);
        return reserved == null ? limits : limits.reserving(reserved);
    }

    /** Warns about a reservation, where the whole limit is reserved anyway. */
    public static void ignoreReservation(Section service, String reason) {
        service.ignore(MEM_RESERVATION, reason);
        reservations(service).ignore(RESERVED_MEMORY, reason);
    }

    public static void refuseUnlimitedMemory(Section service, String reason) {
        refuseZero(service.field(MEM_LIMIT), limits(service).field(LIMITS_MEMORY), reason);
    }

    public static void refuseUnlimitedCpus(Section service, String reason) {
        refuseZero(service.field(CPUS), limits(service).field(LIMITS_CPUS), reason);
    }

    private static void refuseZero(Optional<YamlField> direct, Optional<YamlField> nested, String reason) {
        Stream.concat(direct.stream(), nested.stream())
                .filter(field -> field.node() instanceof YamlNode.Scalar value
                        && value.text().strip().matches("[+-]?[0.]*0[0.]*"))
                .forEach(field -> field.error(reason));
    }

    private static Section resources(Section service) {
        return service.value(DeployKeys.DEPLOY).value(DeployKeys.RESOURCES);
    }

    private static Section limits(Section service) {
        return resources(service).value(LIMITS);
    }

    private static Section reservations(Section service) {
        return resources(service).value(RESERVATIONS);
    }

    /** It is printed with every limit, since its default depends on the name of the file. */
    private static @Nullable String printReservation(ServiceSpec spec) {
        long bytes = spec.limits().reservedBytes();
        if (spec.isMicrovm() || (bytes == 0 && spec.limits().memory() == null)) {
            return null;
        }
        return bytes == 0 ? "0" : new ByteSize(bytes).toString();
    }

    private static double parseCores(String text) {
        double cpus = Values.decimal(text, 0, MAX_CPUS);
        Values.require(cpus == 0 || cpus >= MIN_CPUS, text, "is less than the smallest quota, " + MIN_CPUS + ".");
        return cpus;
    }
}
