package dev.reeve.host.network;

import static dev.reeve.host.network.LayoutFixture.name;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.Test;

class LayoutEditorTest {
    private final LayoutFixture fixture = new LayoutFixture();

    @Test
    void aRemovedServiceKeepsItsAddressUntilItStops() throws Exception {
        fixture.reserve("services: {web: {image: box, scale: 2}}").start("web.2");

        fixture.editor.retain("shop", Map.of());

        assertThat(fixture.layout().members()).map(NetworkMember::name).containsExactly(name("web.2"));
    }

    @Test
    void retainingOneProjectLeavesTheOthersAlone() throws Exception {
        NetworkLayout before = fixture.reserve("services: {web: {image: box}}").layout();

        fixture.editor.retain("blog", Map.of());

        assertThat(fixture.layout()).isEqualTo(before);
    }

    @Test
    void aRefusedChangeIsUndoneFromTheStoredSpecs() throws Exception {
        String stored = "services: {web: {image: box, ports: ['8080:80']}}";
        NetworkLayout before = fixture.reserve(stored).layout();
        fixture.reserve("services: {web: {image: box, ports: ['9090:80'], hostname: other}}");
        assertThat(fixture.layout()).isNotEqualTo(before);

        fixture.editor.restore(LayoutFixture.instances(stored));

        assertThat(fixture.layout()).isEqualTo(before);
    }
}
