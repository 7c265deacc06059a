import java.io.IOException;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.sink.TransactionNamingStrategy;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.KafkaSourceBuilder;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Reads and writes topics, exactly once. Properties that start with "consumer." or "producer." go to those clients. */
final class KafkaTransport implements Job.Transport {
    private final String brokers = System.getProperty("brokers");

    /** Watermarks follow each partition's record times, which are the events' own. */
    @Override public DataStream<Event> events(StreamExecutionEnvironment env, String topic) {
        KafkaSourceBuilder<Event> source = KafkaSource.<Event>builder()
                .setBootstrapServers(brokers)
                .setTopics(topic)
                .setGroupId(System.getProperty("out"))
                .setStartingOffsets(OffsetsInitializer.earliest())
                .setProperties(Job.settings("consumer."))
                .setDeserializer(new Values());
        if (Boolean.getBoolean("bounded")) source.setBounded(OffsetsInitializer.latest());
        return env.fromSource(source.build(), WatermarkStrategy.forMonotonousTimestamps(), topic);
    }

    /** Records have no key, which lets the producer fill its batches. Pooling reuses producers from one checkpoint to the next. */
    @Override public Sink<byte[]> sink(String topic, String name) {
        return KafkaSink.<byte[]>builder()
                .setBootstrapServers(brokers)
                .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
                .setTransactionalIdPrefix(topic + "-" + name)
                .setTransactionNamingStrategy(TransactionNamingStrategy.POOLING)
                .setKafkaProducerConfig(Job.settings("producer."))
                .setRecordSerializer(KafkaRecordSerializationSchema.<byte[]>builder()
                        .setTopic(topic).setValueSerializationSchema(new AsItIs()).build())
                .build();
    }

    static final class AsItIs implements SerializationSchema<byte[]> {
        @Override public byte[] serialize(byte[] value) { return value; }
    }

    static final class Values implements KafkaRecordDeserializationSchema<Event> {
        @Override public void open(DeserializationSchema.InitializationContext context) throws IOException { StartGate.awaitRules(); }

        @Override public void deserialize(ConsumerRecord<byte[], byte[]> record, Collector<Event> out) throws IOException {
            out.collect(EventParser.parse(record.value()));
        }

        @Override public TypeInformation<Event> getProducedType() { return new EventType(); }
    }
}
