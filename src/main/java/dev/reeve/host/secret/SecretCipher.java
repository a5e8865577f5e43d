package dev.reeve.host.secret;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.base.linux.DescriptorLimit;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.RandomHex;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.SecretValue;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.HexFormat;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * Encrypts secrets with AES-256-GCM, under a key that is kept outside the store. The name and version are authenticated
 * too, so one stored value cannot be substituted for another.
 */
public record SecretCipher(Path keyFile) {
    private static final String TRANSFORMATION = "AES/GCM/NoPadding";
    private static final int KEY_BYTES = 32;
    private static final int NONCE_BYTES = 12;
    private static final int TAG_BITS = 128;

    /** Call only while no secret is stored. A new key must never replace a lost one. */
    public void createKeyIfAbsent() throws IOException {
        if (Files.notExists(keyFile)) {
            DescriptorLimit.requireAvailable();
            Directories.createPrivate(requireNonNull(keyFile.getParent()));
            Directories.replacePrivate(keyFile, RandomHex.secret(KEY_BYTES) + "\n");
        }
    }

    /**
     * Loads the cipher while file descriptors are still available. The JDK reads its policy files for the first cipher,
     * and fails permanently if it cannot.
     */
    public static void prepare() throws IOException {
        Cipher _ = newCipher();
    }

    /** Returns the nonce, followed by the ciphertext and its tag. */
    public byte[] encrypt(String name, long version, SecretValue value) throws IOException {
        byte[] nonce = new byte[NONCE_BYTES];
        new SecureRandom().nextBytes(nonce);
        try {
            byte[] encrypted = cipher(Cipher.ENCRYPT_MODE, nonce, name, version).doFinal(value.reveal());
            ByteBuffer stored = ByteBuffer.allocate(NONCE_BYTES + encrypted.length);
            return stored.put(nonce).put(encrypted).array();
        } catch (GeneralSecurityException impossible) {
            throw new IllegalStateException(impossible);
        }
    }

    public SecretValue decrypt(String name, long version, byte[] encrypted) throws IOException {
        try {
            return new SecretValue(cipher(Cipher.DECRYPT_MODE, Arrays.copyOf(encrypted, NONCE_BYTES), name, version)
                    .doFinal(encrypted, NONCE_BYTES, Math.max(0, encrypted.length - NONCE_BYTES)));
        } catch (GeneralSecurityException | IllegalArgumentException mismatch) {
            String problem = "the key in " + keyFile + " cannot decrypt the secret " + Values.quote(name);
            throw new IOException(problem + "; restore the key that it was set with", mismatch);
        }
    }

    private Cipher cipher(int mode, byte[] nonce, String name, long version)
            throws IOException, GeneralSecurityException {
        Cipher cipher = newCipher();
        cipher.init(mode, new SecretKeySpec(key(), "AES"), new GCMParameterSpec(TAG_BITS, nonce));
        cipher.updateAAD((name + "\0" + version).getBytes(UTF_8));
        return cipher;
    }

    private static Cipher newCipher() throws IOException {
        DescriptorLimit.requireAvailable(); // prepare() has not run before a home's first secret
        try {
            return Cipher.getInstance(TRANSFORMATION);
        } catch (GeneralSecurityException impossible) {
            throw new IllegalStateException(impossible);
        }
    }

    private byte[] key() throws IOException {
        if (Files.notExists(keyFile)) {
            throw new IOException(
                    "the key to the secrets, " + keyFile
                            + ", is gone; restore it, or else remove every secret and the projects that use one, and set the secrets again");
        }
        if (((Integer) Files.getAttribute(keyFile, "unix:mode") & 077) != 0) {
            throw new IOException(keyFile + " is open to other users; run chmod 600 on it");
        }
        String text = new String(Files.readAllBytes(keyFile), ISO_8859_1).strip();
        if (!text.matches("\\p{XDigit}{64}")) {
            throw new IOException(keyFile + " is not a key of 64 hexadecimal digits");
        }
        return HexFormat.of().parseHex(text);
    }
}
