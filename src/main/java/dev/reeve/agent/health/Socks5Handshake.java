package dev.reeve.agent.health;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import org.jspecify.annotations.Nullable;

/** Performs the SOCKS5 greeting (RFC 1928), and the login (RFC 1929) if one is given. It requests no connection. */
public final class Socks5Handshake {
    private static final int VERSION = 5;
    private static final int LOGIN_VERSION = 1;
    private static final int NO_AUTHENTICATION = 0;
    private static final int PASSWORD = 2;
    private static final int MAX_FIELD_BYTES = 255;

    private Socks5Handshake() {}

    public static void perform(Socket socket, @Nullable String login) throws IOException {
        DataInputStream input = new DataInputStream(socket.getInputStream());
        socket.getOutputStream()
                .write(
                        login == null
                                ? new byte[] {VERSION, 1, NO_AUTHENTICATION}
                                : new byte[] {VERSION, 2, NO_AUTHENTICATION, PASSWORD});
        if (input.readUnsignedByte() != VERSION) {
            throw new IOException("the answer is not SOCKS5");
        }
        int method = input.readUnsignedByte();
        if (method == PASSWORD && login != null) {
            socket.getOutputStream().write(loginRequest(login));
            input.readUnsignedByte();
            if (input.readUnsignedByte() != 0) {
                throw new IOException("the proxy refused the user and password");
            }
        } else if (method != NO_AUTHENTICATION) {
            throw new IOException("the proxy requires a login; write USER:PASSWORD@HOST:PORT");
        }
    }

    private static byte[] loginRequest(String login) throws IOException {
        ByteArrayOutputStream request = new ByteArrayOutputStream();
        request.write(LOGIN_VERSION);
        for (String part : login.split(":", 2)) {
            byte[] bytes = part.getBytes(UTF_8);
            if (bytes.length > MAX_FIELD_BYTES) {
                throw new IOException("SOCKS5 allows no user or password of over 255 bytes");
            }
            request.write(bytes.length);
            request.writeBytes(bytes);
        }
        return request.toByteArray();
    }
}
