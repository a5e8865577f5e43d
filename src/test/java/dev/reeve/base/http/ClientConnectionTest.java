package dev.reeve.base.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Each test plays the server, on the other end of a loopback connection. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ClientConnectionTest {
    private static final ClientRequest GET = ClientRequest.of("GET", "/");

    private Socket client;
    private Socket server;

    @BeforeEach
    void connect() throws IOException {
        try (ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            client = new Socket(listener.getInetAddress(), listener.getLocalPort());
            server = listener.accept();
        }
    }

    @AfterEach
    void disconnect() throws IOException {
        client.close();
        server.close();
    }

    @Test
    void sendsTheTargetTheHeadersAndTheBody() throws IOException {
        reply("HTTP/1.1 204 No Content\r\n\r\n");
        ClientRequest request = ClientRequest.of("POST", "http://user:secret@[::1]:81/caf\u00e9")
                .withParameter("service", "a b&c")
                .withParameter("absent", null)
                .withParameter("service", 2)
                .withBody("text/plain", "\u00e9");

        ClientConnection.over(client).send(request).close();

        assertThat(received())
                .isEqualTo("POST /caf%C3%A9?service=a+b%26c&service=2 HTTP/1.1\r\nHost: [::1]:81\r\n"
                        + "Connection: close\r\nContent-Type: text/plain\r\nContent-Length: 2\r\n\r\n\u00e9");
    }

    @Test
    void aHeaderValueCannotAddAnotherHeader() throws IOException {
        reply("HTTP/1.1 204 No Content\r\n\r\n");

        ClientConnection.over(client).send(GET.withHeader("A", "b\r\nC: d")).close();

        assertThat(received()).contains("C: d").doesNotContain("\nC: d");
    }

    @Test
    void readsABodyOfKnownLengthWithoutWaitingForTheConnectionToClose() throws IOException {
        ClientResponse response = get("HTTP/1.1 404 Not Found\r\nA: 1\r\na: 2\r\nContent-Length: 5\r\n\r\nhello");

        assertThat(response.status()).isEqualTo(404);
        assertThat(response.headers("A")).containsExactly("1", "2");
        assertThat(response.header("B")).isEmpty();
        assertThat(response.length()).isEqualTo(5);
        assertThat(response.text(100)).isEqualTo("hello");
    }

    @Test
    void deliversEachChunkAsItArrives() throws IOException {
        ClientResponse response = get("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\none\r\n");
        assertThat(response.text(3)).isEqualTo("one");

        reply("3\r\ntwo\r\n0\r\n\r\n");
        assertThat(response.text(100)).isEqualTo("two");
    }

    @Test
    void aBodyWithoutALengthEndsWithTheConnection() throws IOException {
        ClientResponse response = get("HTTP/1.0 200 OK\n\nhello");
        server.shutdownOutput();

        assertThat(response.text(100)).isEqualTo("hello");
    }

    @Test
    void aTruncatedBodyFails() throws IOException {
        ClientResponse response = get("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhello");
        server.shutdownOutput();

        assertThatThrownBy(() -> response.text(100)).isInstanceOf(EOFException.class);
    }

    @Test
    void closingDoesNotWaitForTheRestOfTheBody() throws IOException {
        ClientResponse response = get("HTTP/1.1 200 OK\r\nContent-Length: 999999999\r\n\r\nhello");
        assertThat(response.text(2)).isEqualTo("he");

        response.body().close();

        assertThat(client.isClosed()).isTrue();
    }

    @Test
    void skipsInterimResponsesAndFollowsNoRedirect() throws IOException {
        ClientResponse response =
                get("HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 302 Found\r\nLocation: /b\r\n\r\n");

        assertThat(response.status()).isEqualTo(302);
        assertThat(response.header("Link")).isEmpty();
    }

    @Test
    void malformedOrOversizedHeadersLeaveTheStatusButNoBody() throws IOException {
        for (String headers : List.of(
                "no colon\r\n\r\n",
                "Content-Length: many\r\n\r\n",
                "A: " + "a".repeat(20_000),
                "A: a\r\n".repeat(200))) {
            reconnect();
            ClientResponse response = get("HTTP/1.1 200 OK\r\n" + headers);

            assertThat(response.status()).isEqualTo(200);
            assertThatThrownBy(() -> response.text(1)).hasMessage("the answer is not HTTP");
        }
    }

    @Test
    void anAnswerWithoutAFinalStatusFailsAndClosesTheSocket() throws IOException {
        for (String answer : List.of(
                "SSH-2.0-OpenSSH\r\n",
                "HTTP/1.1 000 None\r\n\r\n",
                "a".repeat(20_000),
                "\r\n".repeat(200),
                "HTTP/1.1 100 Continue\r\n\r\n".repeat(200))) {
            reconnect();

            assertThatThrownBy(() -> get(answer))
                    .isInstanceOf(IOException.class)
                    .hasMessage("the answer is not HTTP");
            assertThat(client.isClosed()).isTrue();
        }
    }

    @Test
    void reportsAServerThatHangsUp() throws IOException {
        server.shutdownOutput();

        assertThatThrownBy(() -> ClientConnection.over(client).send(GET)).isInstanceOf(EOFException.class);
    }

    @Test
    void theSocketsTimeoutApplies() throws IOException {
        client.setSoTimeout(1);

        assertThatThrownBy(() -> get("HTTP/1.1 200 OK\r\n")).isInstanceOf(SocketTimeoutException.class);
    }

    @Test
    void aDuplexStreamIsUnframedInBothDirections() throws IOException {
        reply("HTTP/1.1 200 OK\r\n\r\nfirst");
        ClientConnection connection = ClientConnection.over(client);

        try (ClientResponse response = connection.openDuplex(ClientRequest.of("POST", "/link"))) {
            connection.output().write("up".getBytes(UTF_8));
            reply(" second");
            assertThat(response.text(12)).isEqualTo("first second");
        }

        assertThat(received())
                .startsWith("POST /link HTTP/1.0\r\n")
                .endsWith("Content-Length: 4611686018427387904\r\n\r\nup");
    }

    @Test
    void anInterruptEndsARequestOnAUnixSocket(@TempDir Path directory) throws Exception {
        Path path = directory.resolve("socket");
        try (ServerSocketChannel listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
            listener.bind(UnixDomainSocketAddress.of(path));
            FutureTask<ClientResponse> request =
                    new FutureTask<>(() -> ClientConnection.unix(path).send(GET));
            Thread thread = Thread.ofPlatform().start(request);
            try (SocketChannel accepted = listener.accept()) {
                InputStream input = Channels.newInputStream(accepted);
                assertThat(new String(input.readNBytes(14), UTF_8)).isEqualTo("GET / HTTP/1.1");

                thread.interrupt();

                assertThatThrownBy(request::get).hasCauseInstanceOf(ClosedByInterruptException.class);
                assertThat(new String(input.readAllBytes(), UTF_8)).contains("Host: reeve");
            }
        }
    }

    private void reconnect() throws IOException {
        disconnect();
        connect();
    }

    private ClientResponse get(String answer) throws IOException {
        reply(answer);
        return ClientConnection.over(client).send(GET);
    }

    private void reply(String text) throws IOException {
        server.getOutputStream().write(text.getBytes(UTF_8));
    }

    /** Call once the client has closed its socket. */
    private String received() throws IOException {
        return new String(server.getInputStream().readAllBytes(), UTF_8);
    }
}
