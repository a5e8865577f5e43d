package dev.reeve.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

/** A fleet's data is safe from other manifests, and from its nodes' users. {@code FleetCommandsTest} has more refusals. */
class FleetOwnersTest extends EndToEnd {
    private static final String DB =
            "db: {image: box, pull_policy: never, command: sleep 600, stop_signal: SIGKILL, network_mode: none, volumes: [data:/data]}";
    private static final String PROD = "name: app\nservices: {" + DB + "}\nvolumes: {data: }";

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    @Test
    void onlyTheSameProjectChangesOrDeletesIt() {
        try (FleetNetwork lan = new FleetNetwork(box)) {
            lan.startServer("{}");
            TestBox node = lan.add(21);
            TestImages.addBoxImage(node);
            lan.join(node, "n1");
            lan.useFleet();
            box.write("prod/reeve.yaml", PROD);
            box.write("prod/more.yaml", "services: {extra: {command: sleep 600, user: nobody}}");
            box.write("copy/reeve.yaml", PROD);
            box.write("toy/reeve.yaml", "name: app\nservices: {toy: {command: sleep 600, user: nobody}}");
            box.reeve("up -f prod/reeve.yaml -f prod/more.yaml");
            box.reeve("down -f prod/reeve.yaml");

            box.startReeve("down -v -f toy/reeve.yaml").exits(1);
            for (String local : List.of("down -v -p app", "volume rm app_data")) {
                assertThat(node.startReeve(local).exits(1).err()).contains("belongs to this node's fleet");
            }
            assertThat(node.reeve("volume ls").out()).contains("app_data");

            assertThat(box.reeve("down -v -f copy/reeve.yaml").out())
                    .contains("volume app_data on n1: deleted", "logs of extra.1 on n1: deleted");
            assertThat(node.reeve("volume ls").out()).doesNotContain("app_data");
            box.reeve("up -f toy/reeve.yaml");

            box.reeve("up -f prod/reeve.yaml --take-over");
            box.shell("\"$0\" down -f prod/reeve.yaml && \"$0\" node revoke n1");
            assertThat(box.reeve("down -v -f prod/reeve.yaml").out())
                    .contains("volume app_data on n1: kept, its node is revoked");
            assertThat(box.reeve("node rm --forget-volumes n1").out())
                    .isEqualTo("volume app_data on n1: forgotten\nn1: removed\n");
        }
    }
}
