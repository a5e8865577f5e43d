package dev.reeve.e2e;

import java.io.IOException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;

/** A test that goes through {@code ./reeve}, in a sandbox of its own. */
@Tag("e2e")
public abstract class EndToEnd {
    /** The {@code @Order} of a class with long tests. It starts early, so that it does not run alone at the end. */
    static final int SLOW = 1;

    protected Sandbox box;

    protected abstract Who who();

    @BeforeEach
    void openSandbox() {
        box = new Sandbox(who());
    }

    @AfterEach
    void closeSandbox() throws IOException {
        if (box != null) {
            box.close();
        }
    }
}
