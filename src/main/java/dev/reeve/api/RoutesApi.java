package dev.reeve.api;

import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The operations on routes. */
public interface RoutesApi {
    List<RouteInfo> list() throws IOException;

    /** Switches one on or off until its schedule's next change. {@code project} is null for whichever has it. */
    RouteInfo hold(@Nullable String project, String name, boolean on) throws IOException, InterruptedException;
}
