package dev.reeve.agent;

import dev.reeve.base.error.RefusedException;
import dev.reeve.host.secret.SecretRedactor;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.ArrayList;
import java.util.List;

/** Keeps the secrets of some specs out of what Reeve repeats of a service's words. Call it off the loop. */
record SpecRedactor(EventLoop loop, List<ServiceSpec> specs) {
    /** Withholds all of the text if the secrets cannot be read. */
    String apply(String text) {
        if (specs.stream().allMatch(spec -> spec.provisions().secrets().isEmpty())) {
            return text;
        }
        try {
            return SecretRedactor.apply(text, loop.ask((core, _) -> {
                List<SecretValue> values = new ArrayList<>();
                for (ServiceSpec spec : specs) {
                    values.addAll(core.vault().valuesOf(spec).values());
                }
                return values;
            }));
        } catch (InterruptedException cancelled) {
            Thread.currentThread().interrupt();
            return "";
        } catch (RefusedException unreadable) {
            return "(withheld, since it may hold a secret)";
        }
    }
}
