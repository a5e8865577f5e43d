package dev.reeve.agent.store;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The store, or another file without which no agent starts, is missing, damaged or outdated. A repair mends that. */
public final class UnusableStoreException extends IOException {
    private static final long serialVersionUID = 1;

    private final String fault;

    /** {@code fault} names the file and what is wrong with it. */
    public UnusableStoreException(String fault, @Nullable Exception cause) {
        super(fault + ". Services and their data are left as they are. Run `reeve agent repair`", cause);
        this.fault = fault;
    }

    public String fault() {
        return fault;
    }
}
