package dev.reeve.api;

import dev.reeve.manifest.spec.PullPolicy;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How one command gets its images.
 *
 * @param pull overrides each service's pull policy; null to keep those
 * @param build whether to rebuild images that exist
 * @param environment the caller's variables, which locate their logins, proxies and certificates
 */
public record ImageOptions(@Nullable PullPolicy pull, boolean build, Map<String, String> environment) {
    public static ImageOptions defaults(Map<String, String> environment) {
        return new ImageOptions(null, false, environment);
    }
}
