import java.nio.charset.StandardCharsets;
import java.util.Properties;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * The "broadcast state + dynamic rules" pattern, tuned for throughput.
 *
 * <pre>
 * source - parse - keyBy(user) - lookup, stateless rules, user windows - keyBy(device) - device windows, encode - sink
 * </pre>
 *
 * Every setting is a system property: those that start with "flink." are Flink's own.
 */
public final class Job {
    static final TypeInformation<byte[]> BYTES = PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO;
    static final boolean ON_KAFKA = System.getProperty("brokers") != null;
    static final int PARALLELISM = Integer.getInteger("parallelism");

    /** Where events come from and go to. */
    interface Transport {
        DataStream<Event> events(StreamExecutionEnvironment env, String from);

        Sink<byte[]> sink(String to, String name);
    }

    public static void main(String[] args) throws Exception {
        StreamExecutionEnvironment env = StreamExecutionEnvironment.createLocalEnvironment(
                PARALLELISM, ConfigurationUtils.createConfiguration(settings("flink.")));
        Transport transport = ON_KAFKA ? new KafkaTransport() : new FileTransport();

        DataStream<byte[]> rules = FileTransport.lines(env, System.getProperty("rules"), false).setParallelism(1);
        DataStream<byte[]> deviceRules = rules.filter(line -> {
            JsonNode change = RuleSet.JSON.readTree(line);
            return change.has("commit") || change.at("/rule/window/key").asText().equals("device_id");
        }).setParallelism(1);

        SingleOutputStreamOperator<Event> byUser = transport.events(env, System.getProperty("in"))
                .keyBy(e -> e.text[Event.USER], Types.STRING)
                .connect(rules.broadcast(Stage.RULES))
                .process(new UserStage(), new EventType());
        SingleOutputStreamOperator<byte[]> byDevice = byUser
                .keyBy(e -> e.text[Event.DEVICE], Types.STRING)
                .connect(deviceRules.broadcast(Stage.RULES))
                .process(new DeviceStage(), BYTES);

        String alerts = System.getProperty("alerts");
        byDevice.sinkTo(transport.sink(System.getProperty("out"), "tagged"));
        byUser.getSideOutput(Stage.ALERTS).sinkTo(transport.sink(alerts, "user"));
        byDevice.getSideOutput(Stage.ALERTS).sinkTo(transport.sink(alerts, "device"));
        env.execute("rules");
    }

    /** The system properties with a prefix, without it. */
    static Properties settings(String prefix) {
        Properties found = new Properties();
        for (String name : System.getProperties().stringPropertyNames()) {
            if (name.startsWith(prefix)) found.put(name.substring(prefix.length()), System.getProperty(name));
        }
        return found;
    }

    static byte[] utf8(String s) { return s.getBytes(StandardCharsets.UTF_8); }
}
