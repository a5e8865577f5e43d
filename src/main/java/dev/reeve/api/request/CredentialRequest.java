package dev.reeve.api.request;

import dev.reeve.api.FleetRecords;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Requests about a fleet's credentials and its certificate authority. */
public sealed interface CredentialRequest<R> extends Request<R> {
    @Operation(right = Right.ADMINISTER, tag = "Credentials", repeatable = true)
    record ListCredentials() implements CredentialRequest<List<FleetRecords.CredentialInfo>> {}

    /** A credential without a lifetime is valid until it is revoked. */
    @Operation(right = Right.ADMINISTER, tag = "CreateCredential", audit = "credential_create")
    record CreateCredential(
            String name, boolean readOnly, @Nullable Duration lifetime)
            implements CredentialRequest<FleetRecords.IssuedToken> {
        @Override
        public String auditSubject() {
            return name + (readOnly ? ", read-only" : "");
        }
    }

    @Operation(right = Right.ADMINISTER, tag = "RevokeCredential", audit = "credential_revoke")
    record RevokeCredential(String name) implements CredentialRequest<Boolean> {
        @Override
        public String auditSubject() {
            return name;
        }
    }

    /** Nodes get certificates from the new authority at once, and servers when the overlap ends. */
    @Operation(right = Right.ADMINISTER, tag = "RotateAuthority", audit = "authority_rotate")
    record RotateAuthority(Duration overlap) implements CredentialRequest<FleetRecords.Rotation> {}
}
