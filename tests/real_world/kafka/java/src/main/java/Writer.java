import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Writes numbers with acks=all. It answers a line of input once every replica is in sync and writes
 * go through. When its input ends, it reads the topic back and reports.
 *
 * <p>Arguments: the brokers, the topic, its replication factor, and the milliseconds between writes.
 */
public class Writer {
    static final int PARTITIONS = 6;

    final String brokers;
    final String topic;
    final short replicas;
    final AtomicLong sent = new AtomicLong();
    final AtomicLong longestWait = new AtomicLong();
    final Set<String> acknowledged = ConcurrentHashMap.newKeySet();

    Writer(String brokers, String topic, short replicas) {
        this.brokers = brokers;
        this.topic = topic;
        this.replicas = replicas;
    }

    public static void main(String[] args) throws Exception {
        new Writer(args[0], args[1], Short.parseShort(args[2])).run(Long.parseLong(args[3]));
    }

    void run(long interval) throws Exception {
        Map<String, Object> settings = Map.of("bootstrap.servers", brokers, "acks", "all");
        try (var admin = Admin.create(settings);
                var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            admin.createTopics(List.of(new NewTopic(topic, PARTITIONS, replicas))).all().get();
            var clock = Executors.newSingleThreadScheduledExecutor();
            clock.scheduleWithFixedDelay(() -> write(producer), 0, interval, TimeUnit.MILLISECONDS);
            var input = new BufferedReader(new InputStreamReader(System.in));
            for (String line; (line = input.readLine()) != null; ) {
                settle(admin);
                System.out.println("in sync: " + line);
            }
            clock.shutdown();
            clock.awaitTermination(1, TimeUnit.MINUTES);
        }
        var lost = new HashSet<>(acknowledged);
        lost.removeAll(readBack());
        System.out.printf("sent %d, acknowledged %d, lost %d, longest wait %d ms%n",
                sent.get(), acknowledged.size(), lost.size(), longestWait.get());
    }

    void write(KafkaProducer<String, String> producer) {
        long number = sent.getAndIncrement();
        long start = System.nanoTime();
        var record = new ProducerRecord<String, String>(topic, (int) (number % PARTITIONS), null, "" + number);
        producer.send(record, (metadata, error) -> {
            if (error == null) {
                acknowledged.add(record.value());
                longestWait.accumulateAndGet((System.nanoTime() - start) / 1_000_000, Math::max);
            }
        });
    }

    void settle(Admin admin) throws Exception {
        long next = sent.get();
        // Consecutive numbers go to different partitions.
        while (!IntStream.range(0, PARTITIONS).allMatch(i -> acknowledged.contains("" + (next + i))) || !inSync(admin)) {
            Thread.sleep(100);
        }
    }

    boolean inSync(Admin admin) throws Exception {
        var partitions = admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions();
        return partitions.stream().allMatch(partition -> partition.isr().size() == replicas);
    }

    Set<String> readBack() {
        var found = new HashSet<String>();
        var partitions = IntStream.range(0, PARTITIONS).mapToObj(i -> new TopicPartition(topic, i)).toList();
        Map<String, Object> settings = Map.of("bootstrap.servers", brokers, "auto.offset.reset", "earliest");
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.assign(partitions);
            var ends = consumer.endOffsets(partitions);
            while (partitions.stream().anyMatch(partition -> consumer.position(partition) < ends.get(partition))) {
                consumer.poll(Duration.ofSeconds(1)).forEach(record -> found.add(record.value()));
            }
        }
        return found;
    }
}
