package orders;

import java.io.IOException;
import java.io.InputStream;
import java.util.function.Consumer;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Profile;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** Echoes requests and consumes messages. It has no code for stopping. */
@Profile("!caller")
@RestController("service")
class Orders {
    @PostMapping("/")
    byte[] echo(InputStream body) throws IOException {
        return body.readAllBytes();
    }

    @Bean
    Consumer<String> orders(@Value("${server.port}") int port) {
        return message -> System.out.println(port + " consumed " + message);
    }
}
