import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.concurrent.CountDownLatch;

/** Holds events back until every stage has its rules. The whole cluster is this JVM, so a static field will do. */
final class StartGate {
    /** Each reader, and each instance of the two stages. */
    private static final CountDownLatch READY = new CountDownLatch(3 * Job.PARALLELISM);

    static void stageHasRules() { READY.countDown(); }

    static void awaitRules() throws IOException {
        READY.countDown();
        try {
            READY.await();
        } catch (InterruptedException x) {
            throw new InterruptedIOException();
        }
    }
}
