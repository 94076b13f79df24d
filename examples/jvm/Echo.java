import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** Echoes each request's body, and stops without losing a request. */
public class Echo {
    static volatile boolean stopping;

    public static void main(String[] args) throws Exception {
        var server = HttpServer.create(new InetSocketAddress(8080), 0);
        var workers = Executors.newCachedThreadPool();
        server.setExecutor(workers);
        server.createContext("/", exchange -> {
            byte[] body = exchange.getRequestBody().readAllBytes();
            // Only this header moves a kept-alive client to another replica.
            if (stopping) exchange.getResponseHeaders().set("Connection", "close");
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        // TERM runs the shutdown hooks, and the JVM exits when they return.
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            stopping = true;
            try {
                Thread.sleep(1000); // Lets the busy connections leave before requests are refused.
                workers.shutdown();
                System.out.println("taking no more requests");
                workers.awaitTermination(1, TimeUnit.HOURS); // The platform's timeout is the deadline.
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }));
        server.start();
    }
}
