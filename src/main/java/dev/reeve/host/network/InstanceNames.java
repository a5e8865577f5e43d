package dev.reeve.host.network;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.manifest.spec.Networking;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The names of an instance. */
public final class InstanceNames {
    private static final int MAX_LABEL_LENGTH = 63;

    private InstanceNames() {}

    /** The same for all of an instance's runs, unlike Docker's. */
    public static String hostname(InstanceId id, Networking networking) {
        String own = (id.name() + "-" + id.replica()).replaceAll("[_.]", "-");
        return requireNonNullElse(networking.hostname(), own.substring(Math.max(0, own.length() - MAX_LABEL_LENGTH)));
    }

    /** The service's name comes first. The container's comes last, though it may be a repetition. */
    public static List<String> of(InstanceId id, Networking networking, Networking.Membership membership) {
        String numbered = id.project() + "-" + id.name() + "-" + id.replica();
        Stream<String> usual =
                Stream.of(id.name(), id.name() + "." + membership.network().name(), hostname(id, networking), numbered);
        List<String> names = new ArrayList<>(Stream.concat(usual, membership.aliases().stream())
                .map(Values::fold)
                .distinct()
                .toList());
        String container = Values.fold(requireNonNullElse(networking.name(), numbered));
        if (!names.getLast().equals(container)) {
            names.add(container);
        }
        return List.copyOf(names);
    }
}
