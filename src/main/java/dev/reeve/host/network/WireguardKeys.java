package dev.reeve.host.network;

import dev.reeve.base.json.Json;
import dev.reeve.base.json.StoredJson;
import dev.reeve.base.linux.Directories;
import dev.reeve.host.daemon.ReeveHome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.GeneralSecurityException;
import java.security.Key;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Optional;

/** A node's current WireGuard key pair, and the next one during a rotation. Private keys never leave the machine. */
public record WireguardKeys(Path directory) {
    private static final int VERSION = 1;
    private static final int KEY_BYTES = 32;

    /** {@code own} is the private key and {@code offered} the public key, both in Base64 as {@code wg} expects. */
    public record Pair(int version, String own, String offered) {
        @Override
        public String toString() {
            return offered;
        }
    }

    public static WireguardKeys of(ReeveHome home) {
        return new WireguardKeys(home.state().resolve("fleet"));
    }

    /** Returns the current pair, and generates it if there is none. */
    public Pair current() throws IOException {
        return readOrGenerate(currentFile());
    }

    public Optional<Pair> next() throws IOException {
        return StoredJson.read(nextFile(), VERSION, Pair.class);
    }

    public void generateNext() throws IOException {
        readOrGenerate(nextFile());
    }

    public void promoteNext() throws IOException {
        Files.move(nextFile(), currentFile(), StandardCopyOption.ATOMIC_MOVE);
    }

    public void delete() throws IOException {
        for (Path file : List.of(currentFile(), nextFile(), directory.resolve("wireguard.conf"))) {
            Files.deleteIfExists(file);
        }
        Directories.deletePrivateTempFiles(directory);
    }

    private Pair readOrGenerate(Path file) throws IOException {
        synchronized (WireguardKeys.class) {
            Optional<Pair> stored = StoredJson.read(file, VERSION, Pair.class);
            if (stored.isPresent()) {
                return stored.get();
            }
            try {
                KeyPair generated = KeyPairGenerator.getInstance("X25519").generateKeyPair();
                Pair pair = new Pair(VERSION, raw(generated.getPrivate()), raw(generated.getPublic()));
                Directories.createPrivate(directory);
                Directories.replacePrivate(file, Json.write(pair));
                return pair;
            } catch (GeneralSecurityException impossible) {
                throw new IOException("cannot make a WireGuard key", impossible);
            }
        }
    }

    /** Extracts the raw key, which is at the end of its DER encoding. */
    private static String raw(Key key) {
        byte[] der = key.getEncoded();
        return Base64.getEncoder().encodeToString(Arrays.copyOfRange(der, der.length - KEY_BYTES, der.length));
    }

    private Path currentFile() {
        return directory.resolve("wireguard.json");
    }

    private Path nextFile() {
        return directory.resolve("wireguard-next.json");
    }
}
