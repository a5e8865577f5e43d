package dev.reeve.e2e;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.TestTemplate;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.Extension;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContextProvider;

/**
 * Runs a test of an {@link EndToEnd} class twice: as root, with cgroups and sanitizers, and as a plain user, with
 * neither. Use it instead of {@code @Test} where the result can depend on the user, on cgroups or on the C programs.
 */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@TestTemplate
@ExtendWith(AsBothUsers.Provider.class)
@interface AsBothUsers {
    final class Provider implements TestTemplateInvocationContextProvider {
        @Override
        public boolean supportsTestTemplate(ExtensionContext context) {
            return true;
        }

        @Override
        public Stream<TestTemplateInvocationContext> provideTestTemplateInvocationContexts(ExtensionContext context) {
            return Stream.of(TestUser.values()).map(Invocation::new);
        }
    }

    record Invocation(TestUser user) implements TestTemplateInvocationContext, BeforeEachCallback {
        @Override
        public String getDisplayName(int index) {
            return user.name();
        }

        @Override
        public List<Extension> getAdditionalExtensions() {
            return List.of(this);
        }

        @Override
        public void beforeEach(ExtensionContext context) {
            ((EndToEnd) context.getRequiredTestInstance()).requestedUser = user;
        }
    }
}
