package dev.reeve.api.request;

import dev.reeve.api.SecretChange;
import dev.reeve.api.SecretInfo;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.manifest.spec.SecretValue;
import java.util.List;

/** Requests about secrets. None returns a secret's value. */
public sealed interface SecretRequest<R> extends Request<R> {
    @Operation(right = Right.READ, tag = "Secrets")
    record ListSecrets() implements SecretRequest<List<SecretInfo>> {}

    /** Stores a new version, unless the latest has the same value, and restarts the services that use another version. */
    @Operation(right = Right.ADMINISTER, tag = "SetSecret", audit = "secret_set", repeatable = true)
    record SetSecret(String name, String base64, boolean await) implements SecretRequest<SecretChange> {
        public static SetSecret of(String name, SecretValue value, boolean await) {
            return new SetSecret(name, value.revealInBase64(), await);
        }

        public SecretValue value() {
            return SecretValue.ofBase64(base64);
        }

        @Override
        public void validate() {
            SecretValue.checkName(name);
            if (value().reveal().length == 0) {
                throw new InvalidValueException("The secret is empty, so nothing was changed.");
            }
        }

        @Override
        public String auditSubject() {
            return name;
        }

        @Override
        public String toString() {
            return "set " + name;
        }
    }

    /** Refused while a service uses the secret. A project's secret is named {@code PROJECT/NAME}. */
    @Operation(right = Right.ADMINISTER, tag = "RemoveSecret", audit = "secret_remove")
    record RemoveSecret(String name) implements SecretRequest<Boolean> {
        @Override
        public void validate() {
            SecretValue.checkName(name.substring(name.indexOf('/') + 1));
        }

        @Override
        public String auditSubject() {
            return name;
        }
    }
}
