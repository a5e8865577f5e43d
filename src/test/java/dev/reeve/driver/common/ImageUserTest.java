package dev.reeve.driver.common;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ImageUserTest {
    @TempDir
    Path root;

    @BeforeEach
    void writeAccounts() throws IOException {
        Path etc = Files.createDirectory(root.resolve("etc"));
        Files.writeString(etc.resolve("passwd"), "root:x:0:0::/root:/bin/sh\nbroken\nweb:x:70:71::/home/web:/bin/sh\n");
        Files.writeString(etc.resolve("group"), "root:x:0:\nweb:x:71:\nlogs:x:72:other,web\nweblike:x:73:website\n");
    }

    @Test
    void aUserGetsItsHomeAndSupplementaryGroupsByNameOrNumber() throws IOException {
        ImageUser web = new ImageUser(70, 71, List.of(71, 72), "/home/web");

        assertThat(ImageUser.resolve(root, "web", List.of())).isEqualTo(web);
        assertThat(ImageUser.resolve(root, "70", List.of())).isEqualTo(web);
        assertThat(ImageUser.resolve(root, null, List.of())).isEqualTo(new ImageUser(0, 0, List.of(0), "/root"));
    }

    @Test
    void namingAGroupDropsTheOthersExceptThoseAdded() throws IOException {
        assertThat(ImageUser.resolve(root, "web:weblike", List.of("900")))
                .isEqualTo(new ImageUser(70, 73, List.of(73, 900), "/home/web"));
    }

    @Test
    void anUnknownNumberIsAcceptedButAnUnknownNameIsNot() throws IOException {
        assertThat(ImageUser.resolve(root, "1234", List.of())).isEqualTo(new ImageUser(1234, 0, List.of(0), "/"));
        assertThatThrownBy(() -> ImageUser.resolve(root, "ghost", List.of()))
                .hasMessage("its image has no user 'ghost'");
        assertThatThrownBy(() -> ImageUser.resolve(root, "web:ghost", List.of()))
                .hasMessage("its image has no group 'ghost'");
    }

    @Test
    void aLinkInTheImageCannotLeadToAFileOutsideIt(@TempDir Path outside) throws IOException {
        Path moved = Files.move(root.resolve("etc/passwd"), outside.resolve("passwd"));
        Files.createSymbolicLink(root.resolve("etc/passwd"), moved);

        assertThatThrownBy(() -> ImageUser.resolve(root, "web", List.of())).hasMessage("its image has no user 'web'");
    }
}
