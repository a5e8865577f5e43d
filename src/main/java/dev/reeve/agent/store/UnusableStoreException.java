package dev.reeve.agent.store;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The store, or another file that the agent needs to start, is missing, damaged or outdated. A repair fixes this. */
public final class UnusableStoreException extends IOException {
    private final String fault;

    /** {@code fault} names the file and what is wrong with it. */
    public UnusableStoreException(String fault, @Nullable Exception cause) {
        super(fault + ". Services and their data have not been changed. Run `reeve agent repair`", cause);
        this.fault = fault;
    }

    public String fault() {
        return fault;
    }
}
