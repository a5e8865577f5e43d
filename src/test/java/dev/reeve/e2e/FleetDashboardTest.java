package dev.reeve.e2e;

import static dev.reeve.e2e.Chromium.awaitText;
import static dev.reeve.e2e.Chromium.byRole;
import static org.assertj.core.api.Assertions.assertThat;

import com.microsoft.playwright.Page;
import com.microsoft.playwright.options.AriaRole;
import dev.reeve.api.Event;
import dev.reeve.api.request.CredentialRequest;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.core.lifecycle.Health;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.server.fleet.Administrator;
import dev.reeve.server.fleet.SimulatedNode;
import dev.reeve.testing.TestFiles;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The dashboard on a real server, whose node is simulated. */
class FleetDashboardTest extends EndToEnd {
    private final int port = TestBox.freePort();
    private final String url = "https://127.0.0.1:" + port;
    private long lastCursor;
    private Administrator admin;
    private SimulatedNode node;
    private ProcessId server;

    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    @BeforeEach
    void startFleet() throws IOException, InterruptedException {
        box.reeve("server init");
        server = ProcessId.of(box.reeve("server start --json --bind 127.0.0.1 --port " + port)
                        .json()
                        .get("pid")
                        .asInt())
                .orElseThrow();
        admin = new Administrator(box.home(), new ServerAddress("127.0.0.1", port));
        node = admin.enrol("attic");
        node.connect(admin.server());
        admin.up("shop", "{db: {command: a, user: nobody}, web: {command: a, user: nobody, depends_on: [db]}}");
        reportState("db", InstanceState.RUNNING);
        reportState("web", InstanceState.RUNNING);
    }

    @AfterEach
    void stopFleet() {
        node.close();
        TestBox.kill(server);
        assertThat(TestFiles.read(box.home().resolve("log/server-" + port + ".log")))
                .contains("listens")
                .doesNotContain("\tat ");
    }

    /** Reports a state change, as a real node does by itself. */
    private void reportState(String service, InstanceState state) throws IOException, InterruptedException {
        Event event = new Event(
                ++lastCursor,
                Instant.now(),
                Event.Type.STATE_CHANGED,
                "shop",
                service,
                1,
                state,
                Health.NONE,
                null,
                null,
                "told",
                null);
        node.say(List.of(), List.of(event), lastCursor);
    }

    private String credential(String name, boolean readOnly) throws InterruptedException {
        return admin.call(new CredentialRequest.CreateCredential(name, readOnly, null))
                .token();
    }

    @Test
    void theServerServesThePageToWhoeverHasACredential() throws InterruptedException {
        try (Chromium browser = new Chromium()) {
            Page page = browser.open(url);
            logIn(page, "wrong");
            awaitText(page, "[role=alert]", "This needs a credential");
            logIn(page, credential("operator", false));
            awaitText(page, "tbody tr", "process on attic");
            assertThat(page.locator(".edges path").getAttribute("d")).startsWith("M");
            byRole(page, AriaRole.BUTTON, "Stop db").click();
            awaitText(page, "dialog", "without it: web");
            byRole(page, AriaRole.BUTTON, "Stop anyway").click();
            awaitText(page, ".graph a.idle", "db");
            assertThat(node.running()).containsExactly("shop.web.1");
            byRole(page, AriaRole.LINK, "Boot").click();
            awaitText(page, "main", "Boot began");
            byRole(page, AriaRole.LINK, "Nodes").click();
            awaitText(page, "tbody tr:has-text('attic')", "ready");
            admin.call(new CredentialRequest.RevokeCredential("operator"));
            awaitText(page, ".login", "may have been revoked");

            String viewer = credential("viewer", true);
            logIn(page, viewer);
            byRole(page, AriaRole.LINK, "Services").click();
            awaitText(page, "tbody tr", "web");
            assertThat(page.locator(".actions button").count()).isZero();

            box.environment.put("REEVE_CREDENTIAL", viewer);
            Page local = browser.open(UiProcess.start(box, " --server " + url).link());
            box.environment.remove("REEVE_CREDENTIAL");
            awaitText(local, "tbody tr", "process on attic");
            assertThat(local.locator(".actions button").count()).isZero();
            admin.call(new CredentialRequest.RevokeCredential("viewer"));
            awaitText(local, ".alerts", "may have been revoked");
        }
        assertThat(box.reeve("audit").out()).containsPattern("operator +stop");
    }

    private static void logIn(Page page, String credential) {
        page.getByLabel("Credential").fill(credential);
        page.keyboard().press("Enter");
    }
}
