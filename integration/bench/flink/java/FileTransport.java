import java.io.BufferedOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.BulkWriter;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.filesystem.bucketassigners.BasePathBucketAssigner;

/** Reads a file, or a directory with one for each reader, and writes directories of files. */
final class FileTransport implements Job.Transport {
    static DataStreamSource<byte[]> lines(StreamExecutionEnvironment env, String path, boolean afterRules) {
        return env.fromSource(FileSource.forRecordStreamFormat(new Lines(afterRules), new Path(path)).build(),
                WatermarkStrategy.noWatermarks(), new File(path).getName());
    }

    @Override public DataStream<Event> events(StreamExecutionEnvironment env, String path) {
        return lines(env, path, true)
                .map(EventParser::parse, new EventType())
                .assignTimestampsAndWatermarks(WatermarkStrategy.<Event>forMonotonousTimestamps().withTimestampAssigner((e, t) -> e.ts));
    }

    @Override public Sink<byte[]> sink(String dir, String name) { return files(dir); }

    /** A bulk format only for its buffer: the row format makes one system call per record on a local file. */
    private static FileSink<byte[]> files(String dir) {
        BulkWriter.Factory<byte[]> buffered = file -> new BulkWriter<>() {
            final OutputStream out = new BufferedOutputStream(file, 1 << 18);

            @Override public void addElement(byte[] line) throws IOException { out.write(line); }
            @Override public void flush() throws IOException { out.flush(); }
            @Override public void finish() throws IOException { out.flush(); }
        };
        return FileSink.forBulkFormat(new Path(dir), buffered).withBucketAssigner(new BasePathBucketAssigner<>()).build();
    }
}
