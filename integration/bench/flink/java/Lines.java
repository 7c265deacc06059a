import java.io.IOException;
import java.util.Arrays;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.src.reader.SimpleStreamFormat;
import org.apache.flink.core.fs.FSDataInputStream;

/** Lines as bytes, as a Kafka source hands them over: never decoded to a String. */
final class Lines extends SimpleStreamFormat<byte[]> {
    final boolean afterRules;

    Lines(boolean afterRules) { this.afterRules = afterRules; }

    @Override public TypeInformation<byte[]> getProducedType() { return Job.BYTES; }

    @Override public Reader<byte[]> createReader(Configuration conf, FSDataInputStream in) throws IOException {
        if (afterRules) StartGate.awaitRules();
        return new Reader<>() {
            byte[] buf = new byte[1 << 16];
            int pos, end;

            @Override public byte[] read() throws IOException {
                while (true) {
                    byte[] b = buf;
                    for (int i = pos, n = end; i < n; i++) {
                        if (b[i] == '\n') {
                            byte[] line = Arrays.copyOfRange(b, pos, i);
                            pos = i + 1;
                            return line;
                        }
                    }
                    if (end - pos == b.length) buf = new byte[2 * b.length];
                    System.arraycopy(b, pos, buf, 0, end -= pos);
                    pos = 0;
                    int n = in.read(buf, end, buf.length - end);
                    if (n < 0 && end == 0) return null;
                    if (n < 0) buf[end++] = '\n';
                    else end += n;
                }
            }

            @Override public void close() throws IOException { in.close(); }
        };
    }
}
