import com.fasterxml.jackson.databind.JsonNode;
import java.io.Serializable;

/** What the user's code spends on each row that leaves a step. */
record RowWork(long cpuNs, long garbageBytes) implements Serializable {
  private static final int ARRAY_HEADER_BYTES = 16;
  private static final int LARGEST_OBJECT_BYTES = 1024;

  /** Written so that the compiler cannot drop the allocation. */
  private static byte[] lastGarbage;

  static RowWork of(JsonNode step) {
    if (step.has("task_heap")) {
      throw new IllegalArgumentException("a step's task_heap cannot be recorded; give it under [code]");
    }
    return new RowWork(step.path("cpu_ns_per_row").asLong(), Sizes.bytes(step, "garbage_bytes_per_row"));
  }

  boolean isIdle() {
    return cpuNs == 0 && garbageBytes == 0;
  }

  /** Always true, so that it can stand as a filter. The loop watches the wall clock, which is cheap to read. */
  boolean run() {
    for (long left = garbageBytes; left >= ARRAY_HEADER_BYTES; left -= LARGEST_OBJECT_BYTES) {
      lastGarbage = new byte[(int) Math.min(left, LARGEST_OBJECT_BYTES) - ARRAY_HEADER_BYTES];
    }
    if (cpuNs > 0) {
      long start = System.nanoTime();
      while (System.nanoTime() - start < cpuNs) Thread.onSpinWait();
    }
    return true;
  }
}
