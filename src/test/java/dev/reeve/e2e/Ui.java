package dev.reeve.e2e;

import static dev.reeve.e2e.Sandbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import tools.jackson.databind.JsonNode;

/** A running {@code reeve ui}. */
record Ui(Job job, String link, String address, String code) {
    static Ui start(Sandbox box, String options) {
        Job job = box.begin("ui --json" + options);
        eventually(() -> assertThat(job.jsonLines()).as(job.err()).isNotEmpty());
        JsonNode link = job.jsonLines().getFirst();
        return new Ui(
                job,
                link.get("url").asString(),
                link.get("address").asString(),
                link.get("code").asString());
    }

    /** Exchanges the link's one-time code for a token. */
    String logIn(Sandbox box) {
        return box.start("curl", "-sSf", "-X", "POST", "--oauth2-bearer", code, address + "/login")
                .exits(0)
                .json()
                .get("token")
                .asString();
    }
}
