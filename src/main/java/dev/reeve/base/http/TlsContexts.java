package dev.reeve.base.http;

import java.io.IOException;
import javax.net.ssl.SSLContext;

/** Chooses the trusted authorities and the client certificate for each TLS handshake of a request. */
public interface TlsContexts {
    /** {@code address} is the {@code HOST:PORT} of the server, or of an HTTPS proxy. */
    SSLContext forPeer(String address, boolean isProxy) throws IOException;
}
