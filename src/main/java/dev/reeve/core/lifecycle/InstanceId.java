package dev.reeve.core.lifecycle;

import java.util.Comparator;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One replica of a service. Replicas count from 1. */
public record InstanceId(String project, String name, int replica) implements Comparable<InstanceId> {
    private static final Pattern SYNTAX = Pattern.compile("([^./]+)\\.([^/]+)\\.([1-9]\\d{0,8})");
    private static final Comparator<InstanceId> ORDER = Comparator.comparing(InstanceId::project)
            .thenComparing(InstanceId::name)
            .thenComparingInt(InstanceId::replica);

    /** Parses the format of {@link #toString}. */
    public static Optional<InstanceId> parse(String text) {
        Matcher parts = SYNTAX.matcher(text);
        return parts.matches()
                ? Optional.of(new InstanceId(parts.group(1), parts.group(2), Integer.parseInt(parts.group(3))))
                : Optional.empty();
    }

    public ServiceId service() {
        return new ServiceId(project, name);
    }

    @Override
    public int compareTo(InstanceId other) {
        return ORDER.compare(this, other);
    }

    /** Returns the name of the instance's directory and cgroup. It is unambiguous, as project names have no dots. */
    @Override
    public String toString() {
        return project + "." + name + "." + replica;
    }
}
