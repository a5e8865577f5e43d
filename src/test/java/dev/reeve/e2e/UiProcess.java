package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import tools.jackson.databind.JsonNode;

/** A running {@code reeve ui}. */
record UiProcess(TestProcess job, String link, String address, String code) {
    static UiProcess start(TestBox box, String options) {
        TestProcess job = box.startReeve("ui --json" + options);
        eventually(() -> assertThat(job.jsonLines()).as(job.err()).isNotEmpty());
        JsonNode link = job.jsonLines().getFirst();
        return new UiProcess(
                job,
                link.get("url").asString(),
                link.get("address").asString(),
                link.get("code").asString());
    }

    /** Exchanges the link's one-time code for a token. */
    String logIn(TestBox box) {
        return box.start("curl", "-sSf", "-X", "POST", "--oauth2-bearer", code, address + "/login")
                .exits(0)
                .json()
                .get("token")
                .asString();
    }
}
