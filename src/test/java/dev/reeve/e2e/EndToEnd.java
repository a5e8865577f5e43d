package dev.reeve.e2e;

import java.io.IOException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;

/** The base class of tests that run {@code ./reeve}. Each test gets a separate {@link TestBox}. */
@Tag("e2e")
public abstract class EndToEnd {
    /** The {@code @Order} of a class with long tests. It starts early, so that it does not run alone at the end. */
    static final int SLOW = 1;

    protected TestBox box;

    /** Overrides {@link #user} for one run of an {@link AsBothUsers} test. */
    TestUser requestedUser;

    /** Returns the user that Reeve runs as. The default is root, unless a plain user runs the tests. */
    protected TestUser user() {
        return TestUser.testsRunAsRoot() ? TestUser.ROOT : TestUser.PLAIN_USER;
    }

    @BeforeEach
    void openBox() {
        box = new TestBox(requestedUser == null ? user() : requestedUser);
    }

    @AfterEach
    void closeBox() throws IOException {
        if (box != null) {
            box.close();
        }
    }
}
