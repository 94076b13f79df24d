package orders;

import java.io.IOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.springframework.boot.CommandLineRunner;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.discovery.DiscoveryClient;
import org.springframework.cloud.client.loadbalancer.LoadBalancerClient;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Component;

/** Calls the service through Spring Cloud LoadBalancer and its cache, with no retry. */
@Profile("caller")
@Component
class Caller implements CommandLineRunner {
    private final HttpClient http = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final DiscoveryClient registry;
    private final LoadBalancerClient balancer;
    private List<Integer> listed = List.of();

    Caller(DiscoveryClient registry, LoadBalancerClient balancer) {
        this.registry = registry;
        this.balancer = balancer;
    }

    @Override
    public void run(String... args) throws InterruptedException {
        // The first call fills the cache, so it waits for both instances.
        boolean calling = false;
        for (var end = Instant.now().plusSeconds(600); Instant.now().isBefore(end); Thread.sleep(50)) {
            watchRegistry();
            calling |= listed.size() == 2;
            if (calling) {
                var instance = balancer.choose("orders");
                System.out.println("call to " + instance.getPort() + ": " + call(instance));
            }
        }
    }

    private void watchRegistry() {
        var now = registry.getInstances("orders").stream().map(ServiceInstance::getPort).sorted().toList();
        if (!now.equals(listed)) {
            System.out.println("listed: " + now);
            listed = now;
        }
    }

    private String call(ServiceInstance instance) throws InterruptedException {
        var request = HttpRequest.newBuilder(instance.getUri()).timeout(Duration.ofSeconds(60));
        try {
            var order = request.POST(HttpRequest.BodyPublishers.ofString("an order")).build();
            return "" + http.send(order, HttpResponse.BodyHandlers.discarding()).statusCode();
        } catch (IOException error) {
            return error.toString();
        }
    }
}
