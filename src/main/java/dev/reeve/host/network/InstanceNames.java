package dev.reeve.host.network;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.manifest.spec.Networking;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Derives an instance's host name and DNS names. */
public final class InstanceNames {
    private static final int MAX_LABEL_LENGTH = 63;

    private InstanceNames() {}

    /** Returns the host name. Unlike Docker's, it is the same for every run of the instance. */
    public static String hostname(InstanceId id, Networking networking) {
        String own = (id.name() + "-" + id.replica()).replaceAll("[_.]", "-");
        return requireNonNullElse(networking.hostname(), own.substring(Math.max(0, own.length() - MAX_LABEL_LENGTH)));
    }

    /** Returns the names in one network. The service name is first. The container name is last, even if repeated. */
    public static List<String> of(InstanceId id, Networking networking, Networking.Membership membership) {
        String numbered = id.project() + "-" + id.name() + "-" + id.replica();
        Stream<String> usual =
                Stream.of(id.name(), id.name() + "." + membership.network().name(), hostname(id, networking), numbered);
        List<String> names = new ArrayList<>(Stream.concat(usual, membership.aliases().stream())
                .map(Values::normalize)
                .distinct()
                .toList());
        String container = Values.normalize(requireNonNullElse(networking.name(), numbered));
        if (!names.getLast().equals(container)) {
            names.add(container);
        }
        return List.copyOf(names);
    }
}
