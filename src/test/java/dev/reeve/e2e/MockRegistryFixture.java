package dev.reeve.e2e;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.host.install.FileServer;
import java.io.IOException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** The base class of tests that run as a plain user, with a mock registry on the loopback address. */
abstract class MockRegistryFixture extends EndToEnd {
    static final String HOST_ARCHITECTURE = CurrentProcess.architecture();

    FileServer server;
    MockRegistry registry;

    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    @BeforeEach
    void serve() throws IOException {
        server = new FileServer();
        registry = new MockRegistry(server);
    }

    @AfterEach
    void stopServing() {
        server.close();
    }
}
