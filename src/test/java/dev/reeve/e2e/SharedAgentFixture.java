package dev.reeve.e2e;

import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/**
 * The base class of end-to-end tests that take turns on one agent, which saves starting an agent for each. Every test
 * gets an empty project directory and no services, but the events of earlier tests remain.
 */
@Tag("e2e")
@Execution(ExecutionMode.SAME_THREAD)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
abstract class SharedAgentFixture {
    TestBox box;
    private Map<String, String> environment;

    @BeforeAll
    void openBox() {
        box = new TestBox(user());
    }

    /** Returns the user that Reeve runs as. The default is root, unless a plain user runs the tests. */
    TestUser user() {
        return TestUser.testsRunAsRoot() ? TestUser.ROOT : TestUser.PLAIN_USER;
    }

    @BeforeEach
    void saveEnvironment() {
        environment = Map.copyOf(box.environment);
    }

    @AfterEach
    void removeProject() {
        box.killCommands();
        box.environment.clear();
        box.environment.putAll(environment);
        box.reeve("down --volumes");
        box.shell("find . -mindepth 1 -delete");
    }

    @AfterAll
    void closeBox() throws IOException {
        if (box != null) {
            box.close();
        }
    }
}
