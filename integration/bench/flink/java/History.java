/** One key's recent events as pairs (ts, cents before it), so that any window is a binary search and a subtraction. */
public final class History {
    long[] a = new long[4];
    int head, tail;
    long total;

    /** Takes a key's events in time order, as the workload has them. */
    void add(long ts, long cents, long keep) {
        while (head < tail && a[head] < ts - keep) head += 2;
        if (tail == a.length) {
            int n = tail - head;
            long[] to = 2 * n > a.length ? new long[2 * a.length] : a;
            System.arraycopy(a, head, to, 0, n);
            a = to; head = 0; tail = n;
        }
        a[tail++] = ts;
        a[tail++] = total;
        total += cents;
    }

    long value(long from, boolean sum) {
        int lo = head / 2, hi = a[head] >= from ? lo : tail / 2 - 1;
        while (lo < hi) {
            int mid = (lo + hi) >>> 1;
            if (a[2 * mid] < from) lo = mid + 1; else hi = mid;
        }
        return sum ? total - a[2 * lo + 1] : tail / 2 - lo;
    }
}
