package dev.reeve.manifest.spec;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Devices whose traffic goes through a service.
 *
 * @param schedule null for one that is always on
 * @param onFailure what happens while the route is on and its gateway is down
 */
public record RouteSpec(
        String name,
        List<Device> devices,
        String via,
        @Nullable Schedule schedule,
        Fallback onFailure,
        Fallback whenOff) {
    public enum Fallback {
        BLOCK,
        DIRECT
    }

    /** {@code timezone} is null for the host's. */
    public record Schedule(Cron from, Cron until, @Nullable String timezone) {}
}
