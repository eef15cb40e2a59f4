import java.math.BigDecimal;
import org.apache.spark.SparkConf;
import org.apache.spark.memory.UnifiedMemoryManager;

/** Prints the pools and the default page size that Spark derives. Takes the name of this JVM's collector. */
public final class PageSizes {
  private static final long MIB = 1 << 20;
  private static final long[] HEAPS = {450 * MIB, 512 * MIB, 954_728_448, 2048 * MIB, 8192 * MIB, 65_536 * MIB};
  private static final double[][] FRACTIONS = {{0.6, 0.5}, {0.8, 0.1}, {0.3, 0.9}, {0.75, 0.0}};

  private PageSizes() {}

  public static void main(String[] args) {
    for (long heap : HEAPS) {
      for (double[] fractions : FRACTIONS) {
        for (long offHeap : new long[] {0, 3000 * MIB}) {
          for (int cores : new int[] {1, 2, 5, 32}) {
            var manager = UnifiedMemoryManager.apply(conf(heap, fractions[0], fractions[1], offHeap), cores);
            Trace.line(args[0], heap, plain(fractions[0]), plain(fractions[1]), offHeap, cores,
                manager.maxHeapMemory(), manager.onHeapStorageMemoryPool().poolSize(),
                manager.offHeapStorageMemoryPool().poolSize(), manager.pageSizeBytes());
          }
        }
      }
    }
  }

  /** `heapBytes` stands in for Runtime.maxMemory. */
  static SparkConf conf(long heapBytes, double fraction, double storageFraction, long offHeapBytes) {
    return new SparkConf(false)
        .set("spark.testing.memory", "" + heapBytes)
        .set("spark.memory.fraction", "" + fraction)
        .set("spark.memory.storageFraction", "" + storageFraction)
        .set("spark.memory.offHeap.enabled", "" + (offHeapBytes > 0))
        .set("spark.memory.offHeap.size", "" + offHeapBytes);
  }

  static String plain(double number) {
    return BigDecimal.valueOf(number).stripTrailingZeros().toPlainString();
  }
}
