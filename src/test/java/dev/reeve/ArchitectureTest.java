package dev.reeve;

import static com.tngtech.archunit.core.domain.JavaCall.Predicates.target;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.nameMatching;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses SOURCE = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.reeve");
    private static final String[] PURE = {"dev.reeve.manifest..", "dev.reeve.core.."};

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
}
