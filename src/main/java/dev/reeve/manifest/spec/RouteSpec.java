package dev.reeve.manifest.spec;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Devices whose traffic goes through a service. {@code onFailure} applies while it is on and its gateway is down. */
public record RouteSpec(
        String name,
        List<Device> devices,
        String via,
        @Nullable Schedule schedule, // null if it is always on
        Fallback onFailure,
        Fallback whenOff) {
    public enum Fallback {
        BLOCK,
        DIRECT
    }

    /** {@code timezone} is null for the host's. */
    public record Schedule(Cron from, Cron until, @Nullable String timezone) {}
}
