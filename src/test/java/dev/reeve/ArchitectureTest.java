package dev.reeve;

import static com.tngtech.archunit.core.domain.JavaCall.Predicates.target;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.nameMatching;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses SOURCE = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.reeve");
    private static final String[] PURE = {"dev.reeve.manifest..", "dev.reeve.core.."};

    /** Each layer may use only those before it. */
    private static final List<String> LAYERS =
            List.of("base", "manifest", "core", "api", "host", "driver", "agent", "server", "cli");

    @Test
    void everyPackageIsInALayer() {
        classes()
                .should()
                .resideInAnyPackage(packagesOf(LAYERS))
                .orShould()
                .resideInAnyPackage("dev.reeve", "dev.reeve.tools")
                .check(SOURCE);
    }

    @Test
    void aLayerUsesNoLaterLayer() {
        for (int layer = 0; layer < LAYERS.size() - 1; layer++) {
            noClasses()
                    .that()
                    .resideInAnyPackage(packagesOf(LAYERS.subList(layer, layer + 1)))
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(packagesOf(LAYERS.subList(layer + 1, LAYERS.size())))
                    .check(SOURCE);
        }
    }

    @Test
    void everyClassHasAUniqueName() throws IOException {
        assertThat(javaFiles(Path.of("src")))
                .extracting(file -> file.getFileName().toString())
                .filteredOn(name -> !name.equals("package-info.java"))
                .isNotEmpty()
                .doesNotHaveDuplicates();
    }

    @Test
    void everyPackageSaysWhatItOwns() throws IOException {
        assertThat(javaFiles(Path.of("src/main")))
                .isNotEmpty()
                .allSatisfy(file ->
                        assertThat(file.resolveSibling("package-info.java")).exists());
    }

    @Test
    void packagesFormNoCycle() {
        slices().matching("dev.reeve.(**)").should().beFreeOfCycles().check(SOURCE);
    }

    @Test
    void thePureCoreUsesNoOtherPartOfReeve() {
        classes()
                .that()
                .resideInAnyPackage(PURE)
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage(
                        "dev.reeve.manifest..",
                        "dev.reeve.core..",
                        "dev.reeve.base.value..",
                        "dev.reeve.base.error..",
                        "java..",
                        "org.jspecify..",
                        "org.snakeyaml..",
                        "com.cronutils..",
                        "com.fasterxml.jackson.annotation")
                .check(SOURCE);
    }

    @Test
    void thePureCoreTouchesNoHostClockThreadOrRandomness() {
        noClasses()
                .that()
                .resideInAnyPackage(PURE)
                .should()
                .dependOnClassesThat()
                .haveNameMatching(
                        "java\\.(nio\\.file\\.Files|io\\.File.*|nio\\.channels\\..*|net\\..*Socket.*|lang\\.(System|Thread|Runtime|Process.*)"
                                + "|time\\.(Clock|Instant)|util\\.(concurrent\\..*|.*Random.*))")
                .orShould()
                .callMethodWhere(target(nameMatching("random|toRealPath|toAbsolutePath|get(All)?ByName")))
                .check(SOURCE);
    }

    @Test
    void onlyTheLinuxPackageMakesNativeCallsAndStartsPrograms() {
        noClasses()
                .that()
                .resideOutsideOfPackage("dev.reeve.base.linux")
                .should()
                .dependOnClassesThat()
                .haveNameMatching("java\\.lang\\.(foreign\\..*|ProcessBuilder)")
                .check(SOURCE);
    }

    @Test
    void commandsTakeNothingFromSystem() {
        noClasses()
                .that()
                .resideInAPackage("dev.reeve.cli")
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(System.class)
                .check(SOURCE);
    }

    @Test
    void onlyTheHttpPackageUsesAnHttpClientLibrary() {
        noClasses()
                .that()
                .resideOutsideOfPackage("dev.reeve.base.http")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("org.apache.hc..", "java.net.http..", "org.eclipse.jetty.client..")
                .orShould()
                .callMethodWhere(target(nameMatching("openConnection|openStream")))
                .check(SOURCE);
    }

    private static String[] packagesOf(List<String> layers) {
        return layers.stream().map(layer -> "dev.reeve." + layer + "..").toArray(String[]::new);
    }

    private static List<Path> javaFiles(Path directory) throws IOException {
        try (Stream<Path> files = Files.walk(directory)) {
            return files.filter(file -> file.toString().endsWith(".java")).toList();
        }
    }
}
