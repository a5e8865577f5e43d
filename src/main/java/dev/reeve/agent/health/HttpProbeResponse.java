package dev.reeve.agent.health;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.Base64;
import org.eclipse.jetty.http.HttpException;
import org.eclipse.jetty.http.HttpField;
import org.eclipse.jetty.http.HttpParser;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.http.HttpVersion;
import org.jspecify.annotations.Nullable;

/** Asks one question over a socket, and reads no more of the answer than is wanted. */
final class HttpProbeResponse implements HttpParser.ResponseHandler {
    private static final int MAX_HEAD_BYTES = 256 << 10;
    private static final int BUFFER_BYTES = 4 << 10;

    private final int wantedBytes;
    private final ByteArrayOutputStream body = new ByteArrayOutputStream();
    private int status;
    private boolean done;
    private boolean malformed;

    private HttpProbeResponse(int wantedBytes) {
        this.wantedBytes = wantedBytes;
    }

    static HttpProbeResponse get(Socket socket, URI url, int wantedBytes) throws IOException {
        socket.getOutputStream().write(request(URI.create(url.toASCIIString())).getBytes(UTF_8));
        HttpProbeResponse answer = new HttpProbeResponse(wantedBytes);
        HttpParser parser = new HttpParser(answer, MAX_HEAD_BYTES);
        byte[] bytes = new byte[BUFFER_BYTES];
        while (!answer.done) {
            int length = socket.getInputStream().read(bytes);
            if (length < 0 && answer.status == 0) {
                throw new EOFException();
            }
            answer.done = length < 0;
            ByteBuffer buffer = ByteBuffer.wrap(bytes, 0, Math.max(0, length));
            while (!answer.done && parser.parseNext(buffer) && !answer.done) {
                parser.reset(); // past an interim answer
            }
        }
        if (answer.malformed && answer.status == 0) {
            throw new IOException("the answer is not HTTP");
        }
        return answer;
    }

    private static String request(URI url) {
        String login = url.getUserInfo() == null
                ? ""
                : "Authorization: Basic "
                        + Base64.getEncoder().encodeToString(url.getUserInfo().getBytes(UTF_8)) + "\r\n";
        return "GET " + (url.getRawPath().isEmpty() ? "/" : url.getRawPath())
                + (url.getRawQuery() == null ? "" : "?" + url.getRawQuery()) + " HTTP/1.1\r\nHost: " + url.getHost()
                + (url.getPort() < 0 ? "" : ":" + url.getPort()) + "\r\n" + login
                + "Connection: close\r\nUser-Agent: reeve-probe\r\nAccept: */*\r\n\r\n";
    }

    int status() {
        return status;
    }

    byte[] body() {
        return body.toByteArray();
    }

    @Override
    public void startResponse(HttpVersion version, int code, @Nullable String reason) {
        status = HttpStatus.isInterim(code) ? 0 : code;
    }

    @Override
    public void parsedHeader(HttpField field) {}

    @Override
    public boolean headerComplete() {
        done = status != 0 && wantedBytes == 0;
        return done;
    }

    @Override
    public boolean content(ByteBuffer part) {
        byte[] bytes = new byte[part.remaining()];
        part.get(bytes);
        body.writeBytes(bytes);
        done = body.size() >= wantedBytes;
        return done;
    }

    @Override
    public boolean contentComplete() {
        return false;
    }

    @Override
    public boolean messageComplete() {
        done = status != 0;
        return true;
    }

    @Override
    public void earlyEOF() {
        badMessage(null);
    }

    /** A server that is sloppy after its status line has still answered. */
    @Override
    public void badMessage(@Nullable HttpException failure) {
        done = true;
        malformed = true;
    }
}
