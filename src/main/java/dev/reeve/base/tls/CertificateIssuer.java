package dev.reeve.base.tls;

import java.io.IOException;
import java.math.BigInteger;
import java.security.KeyPair;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.SecureRandom;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.Set;
import javax.security.auth.x500.X500Principal;
import org.bouncycastle.asn1.x509.AuthorityKeyIdentifier;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.asn1.x509.SubjectKeyIdentifier;
import org.bouncycastle.asn1.x509.SubjectPublicKeyInfo;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.bc.BcX509ExtensionUtils;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.ContentSigner;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.util.IPAddress;

/** Issues certificates. It is a separate class because it needs Bouncy Castle, which is slow to load. */
public final class CertificateIssuer {
    private static final Duration AUTHORITY_LIFETIME = Duration.ofDays(20 * 365);
    private static final Duration SERVER_LIFETIME = Duration.ofDays(365);

    /** Certificates are backdated, because a new machine's clock can be behind. */
    private static final Duration BACKDATING = Duration.ofDays(1);

    private static final int SERIAL_BITS = 127;

    private CertificateIssuer() {}

    public static CertificateAuthority createAuthority() throws IOException {
        KeyPair pair = NodeKeyPair.newPair();
        X500Principal name = new X500Principal("CN=Reeve authority " + serial().toString(Character.MAX_RADIX));
        X509v3CertificateBuilder builder = begin(name, name, pair.getPublic(), AUTHORITY_LIFETIME)
                .addExtension(Extension.basicConstraints, true, new BasicConstraints(0))
                .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign | KeyUsage.cRLSign));
        return new CertificateAuthority(sign(builder, pair.getPrivate()), Pem.format(pair.getPrivate()));
    }

    /** Returns a new server key and its certificate, in PEM. */
    public static String issueServer(CertificateAuthority authority, String commonName, Set<String> names)
            throws IOException {
        KeyPair pair = NodeKeyPair.newPair();
        GeneralName[] alternatives = names.stream()
                .map(name ->
                        new GeneralName(IPAddress.isValid(name) ? GeneralName.iPAddress : GeneralName.dNSName, name))
                .toArray(GeneralName[]::new);
        X509v3CertificateBuilder builder =
                leaf(authority, "CN=" + commonName, pair.getPublic(), SERVER_LIFETIME, KeyPurposeId.id_kp_serverAuth);
        builder.addExtension(Extension.subjectAlternativeName, false, new GeneralNames(alternatives));
        return Pem.format(pair.getPrivate()) + sign(builder, Pem.key(authority.key()));
    }

    static String certifyNode(CertificateAuthority authority, String subject, PublicKey key, Duration lifetime)
            throws IOException {
        return sign(leaf(authority, subject, key, lifetime, KeyPurposeId.id_kp_clientAuth), Pem.key(authority.key()));
    }

    private static X509v3CertificateBuilder leaf(
            CertificateAuthority authority, String subject, PublicKey key, Duration lifetime, KeyPurposeId purpose)
            throws IOException {
        X509Certificate issuer = Pem.certificate(authority.certificate());
        AuthorityKeyIdentifier issuerKey = new AuthorityKeyIdentifier(keyId(issuer.getPublicKey()));
        return begin(issuer.getSubjectX500Principal(), new X500Principal(subject), key, lifetime)
                .addExtension(Extension.basicConstraints, true, new BasicConstraints(false))
                .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.digitalSignature))
                .addExtension(Extension.extendedKeyUsage, false, new ExtendedKeyUsage(purpose))
                .addExtension(Extension.authorityKeyIdentifier, false, issuerKey);
    }

    private static X509v3CertificateBuilder begin(
            X500Principal issuer, X500Principal subject, PublicKey key, Duration lifetime) throws IOException {
        Date from = Date.from(Instant.now().minus(BACKDATING));
        Date until = Date.from(Instant.now().plus(lifetime));
        return new JcaX509v3CertificateBuilder(issuer, serial(), from, until, subject, key)
                .addExtension(Extension.subjectKeyIdentifier, false, new SubjectKeyIdentifier(keyId(key)));
    }

    private static byte[] keyId(PublicKey key) {
        SubjectPublicKeyInfo info = SubjectPublicKeyInfo.getInstance(key.getEncoded());
        return new BcX509ExtensionUtils().createSubjectKeyIdentifier(info).getKeyIdentifier();
    }

    private static String sign(X509v3CertificateBuilder builder, PrivateKey key) throws IOException {
        try {
            ContentSigner signer = new JcaContentSignerBuilder("SHA256withECDSA").build(key);
            return Pem.format(Pem.CERTIFICATE, builder.build(signer).getEncoded());
        } catch (OperatorCreationException failure) {
            throw new IOException("cannot issue a certificate: " + failure.getMessage(), failure);
        }
    }

    private static BigInteger serial() {
        return new BigInteger(SERIAL_BITS, new SecureRandom());
    }
}
