package dev.reeve.manifest;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.ResourceLimits;
import dev.reeve.manifest.text.YamlNode;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a service's limits, each of which Compose allows in two places. */
final class LimitsReader {
    private static final int MAX_CPUS = 4096;
    private static final double MIN_CPUS = 0.01; // the kernel's least quota, 1 ms in 100
    private static final int MAX_SHARES = 262_144;
    private static final int MAX_PIDS = 4_194_304;

    private final YamlFields service;
    private final YamlFields nested;
    private final DeclaredKeys declaration;

    private LimitsReader(YamlFields service, YamlFields nested, DeclaredKeys declaration) {
        this.service = service;
        this.nested = nested;
        this.declaration = declaration;
    }

    /** As in Docker, 0 is no limit, and for processes -1 too. */
    static ResourceLimits read(YamlFields service, YamlFields resources, Dialect dialect, DeclaredKeys declaration) {
        YamlFields nested = resources.fields("limits");
        LimitsReader reader = new LimitsReader(service, nested, declaration);
        ResourceLimits limits = new ResourceLimits(
                reader.either("mem_limit", "memory", LimitsReader::memory, size -> size.bytes() > 0),
                declaration
                        .note(
                                "cpu_shares",
                                service.get("cpu_shares", LimitsReader::shares).filter(shares -> shares > 0))
                        .orElse(null),
                reader.either("cpus", "cpus", LimitsReader::cpus, cpus -> cpus > 0),
                reader.either("pids_limit", "pids", text -> Values.integer(text, -1, MAX_PIDS), pids -> pids > 0));
        nested.rejectUnknown();
        Optional<ByteSize> reservation = reservation(service, resources.fields("reservations"), limits.memory());
        resources.rejectUnknown();
        return reservation
                .or(() -> Optional.of(new ByteSize(0)).filter(_ -> dialect == Dialect.COMPOSE))
                .map(limits::reserving)
                .orElse(limits);
    }

    /** It is not declared, since a running service can take on another. */
    private static Optional<ByteSize> reservation(
            YamlFields service, YamlFields reservations, @Nullable ByteSize limit) {
        Optional<ByteSize> own = service.get("mem_reservation", LimitsReader::memory);
        Optional<ByteSize> deployed = reservations.get("memory", LimitsReader::memory);
        if (own.isPresent() && deployed.isPresent() && !own.equals(deployed)) {
            service.refuse(
                    "mem_reservation", "This differs from deploy.resources.reservations.memory. Keep one of the two.");
        }
        Optional<ByteSize> amount = own.or(() -> deployed);
        if (limit != null && amount.isPresent() && amount.get().bytes() > limit.bytes()) {
            String reason = "This is more than the memory limit of " + limit + ".";
            service.refuse("mem_reservation", reason);
            reservations.refuse("memory", reason);
        }
        reservations.ignore("cpus", "Reeve reserves only memory.");
        List.of("devices", "generic_resources")
                .forEach(key -> reservations.refuse(key, "Name the device's files under 'devices'."));
        reservations.rejectUnknown();
        return amount;
    }

    /** Warns of a reservation where the whole limit is reserved. */
    static void ignoreReservation(YamlFields service, String reason) {
        service.ignore("mem_reservation", reason);
        service.fields("deploy").fields("resources").fields("reservations").ignore("memory", reason);
    }

    /** Reports a limit that is given as none, in either of its places. */
    static void refuseZero(YamlFields service, String key, String nestedKey, String reason) {
        Stream.of(
                        service.field(key),
                        service.fields("deploy")
                                .fields("resources")
                                .fields("limits")
                                .field(nestedKey))
                .flatMap(Optional::stream)
                .filter(field -> field.node() instanceof YamlNode.Scalar value
                        && value.text().strip().matches("[+-]?[0.]*0[0.]*"))
                .forEach(field -> field.error(reason));
    }

    private <T> @Nullable T either(String key, String nestedKey, Function<String, T> parser, Predicate<T> isLimit) {
        Optional<T> own = service.get(key, parser);
        Optional<T> deployed = nested.get(nestedKey, parser);
        if (own.isPresent() && deployed.isPresent() && !own.equals(deployed)) {
            service.refuse(key, "This differs from deploy.resources.limits." + nestedKey + ". Keep one of the two.");
        }
        return declaration.note(key, own.or(() -> deployed).filter(isLimit)).orElse(null);
    }

    private static ByteSize memory(String text) {
        return text.strip().equals("0") ? new ByteSize(0) : ByteSize.parse(text, "1m", "1024t");
    }

    private static int shares(String text) {
        return text.strip().equals("0") ? 0 : Values.integer(text, 2, MAX_SHARES);
    }

    private static double cpus(String text) {
        double cpus = Values.decimal(text, 0, MAX_CPUS);
        if (cpus > 0 && cpus < MIN_CPUS) {
            throw new InvalidValueException(Values.quote(text) + " is less than the least quota, " + MIN_CPUS + ".");
        }
        return cpus;
    }
}
