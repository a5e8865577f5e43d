package dev.reeve.manifest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.json.Json;
import dev.reeve.manifest.keys.TopLevelKeys;
import dev.reeve.manifest.spec.AppArmorChoice;
import dev.reeve.manifest.spec.ServiceSpec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AppArmorChoiceTest {
    private static Project load(String keys) {
        return FakeHost.withManifest("services: {web: {image: a, " + keys + "}}")
                .load();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            tty: false                                                  | Default[]
            security_opt: [seccomp=unconfined]                          | Default[]
            security_opt: [apparmor=docker-default]                     | Default[]
            privileged: true                                            | Unconfined[]
            security_opt: [no-new-privileges, 'apparmor:unconfined']    | Unconfined[]
            security_opt: [apparmor=a, apparmor=unconfined]             | Unconfined[]
            security_opt: [apparmor=unconfined, apparmor=Own]           | Named[profile=Own]
            privileged: true, security_opt: ['apparmor:/usr/sbin/own']  | Named[profile=/usr/sbin/own]
            """)
    void theChoiceMatchesDockersAndSurvivesTheResolvedForm(String keys, String expected) {
        Project project = load(keys);
        Project resolved =
                FakeHost.withManifest(Json.write(TopLevelKeys.print(project))).load();

        assertThat(AppArmorChoice.of(project.services().getFirst()))
                .hasToString(expected)
                .isEqualTo(AppArmorChoice.of(resolved.services().getFirst()));
    }

    @Test
    void aSpecThatNamesNoProfileIsStoredAsTheReleaseStoredIt() {
        ServiceSpec web =
                load("security_opt: ['apparmor:unconfined']").services().getFirst();

        assertThat(web.declared()).containsEntry("security_opt", "apparmor=unconfined");
        assertThat(Json.write(web)).doesNotContain("apparmor_profile");
    }
}
