package dev.reeve.host.install;

import dev.reeve.manifest.spec.InstallSpec;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Base64;
import java.util.List;
import org.bouncycastle.openpgp.PGPException;
import org.bouncycastle.openpgp.api.OpenPGPCertificate;
import org.bouncycastle.openpgp.api.OpenPGPDetachedSignatureProcessor;
import org.bouncycastle.openpgp.api.OpenPGPKeyReader;
import org.bouncycastle.openpgp.api.OpenPGPSignature;

/** Checks detached OpenPGP signatures, armoured or binary. */
final class SignatureVerifier {
    private SignatureVerifier() {}

    /** Requires one valid signature by any of the keys. {@code what} names the signed file in error messages. */
    static void verify(InstallSpec.Key key, byte[] signature, InputStream signed, String what) throws IOException {
        OpenPGPDetachedSignatureProcessor processor = new OpenPGPDetachedSignatureProcessor();
        certificates(key).forEach(processor::addVerificationCertificate);
        String failure = "the signature of " + what;
        try {
            List<OpenPGPSignature.OpenPGPDocumentSignature> found =
                    processor.addSignatures(new ByteArrayInputStream(signature)).process(signed);
            if (found.stream().anyMatch(SignatureVerifier::isValid)) {
                return;
            }
            failure += found.isEmpty()
                    ? " is not by a key in " + key.path()
                    : " does not match it, or its key was not valid";
        } catch (IOException | RuntimeException malformed) {
            failure += " is not an OpenPGP signature";
        }
        throw new IOException(failure);
    }

    private static boolean isValid(OpenPGPSignature.OpenPGPDocumentSignature signature) {
        try {
            return signature.isValid();
        } catch (PGPException invalid) {
            return false;
        }
    }

    private static List<OpenPGPCertificate> certificates(InstallSpec.Key key) throws IOException {
        List<OpenPGPCertificate> found;
        try {
            found = new OpenPGPKeyReader().parseCertificates(Base64.getDecoder().decode(key.base64()));
        } catch (IOException | RuntimeException malformed) {
            found = List.of();
        }
        if (found.isEmpty()) {
            throw new IOException(key.path() + " holds no OpenPGP public key; write one with `gpg --export`");
        }
        return found;
    }
}
