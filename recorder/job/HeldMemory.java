import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.Serializable;
import java.util.Base64;
import java.util.SplittableRandom;
import org.apache.commons.lang3.SerializationUtils;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskFailedReason;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.SparkPlugin;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.unsafe.Platform;

/**
 * Holds what [code] says the user's code holds. It is a plugin (name it in spark.plugins) because no function
 * of a job runs early enough: a reducer has sorted or grouped all its input before the first row comes out.
 */
public final class HeldMemory implements SparkPlugin {
  private static final String PROPERTY = "scenario.code";
  /** With its header a piece takes 4 KiB: an ordinary object, never a humongous one. */
  private static final int PIECE_BYTES = 4096 - 16;

  /** Keeps Spark's cleaner from removing the variable. */
  private static Broadcast<byte[][]> variable;

  private record Demand(long taskHeap, long executorHeap, long executorNative, Broadcast<byte[][]> variable)
      implements Serializable {}

  /** Makes every later job of this thread carry the [code] table, given as JSON. */
  public static void announce(SparkSession spark, String codeJson) throws IOException {
    JsonNode code = new ObjectMapper().readTree(codeJson);
    if (code.has("broadcast")) {
      byte[][] value = pieces(Sizes.bytes(code, "broadcast"));
      SplittableRandom noise = new SplittableRandom(1);
      for (byte[] piece : value) noise.nextBytes(piece);
      variable = JavaSparkContext.fromSparkContext(spark.sparkContext()).broadcast(value);
    }
    Demand demand = new Demand(Sizes.bytes(code, "task_heap"), Sizes.bytes(code, "executor_heap"),
        Sizes.bytes(code, "executor_native"), variable);
    String text = Base64.getEncoder().encodeToString(SerializationUtils.serialize(demand));
    spark.sparkContext().setLocalProperty(PROPERTY, text);
  }

  private static byte[][] pieces(long bytes) {
    return new byte[(int) (bytes / 4096)][PIECE_BYTES];
  }

  @Override public DriverPlugin driverPlugin() { return null; }

  @Override public ExecutorPlugin executorPlugin() { return new Holder(); }

  private static final class Holder implements ExecutorPlugin {
    private final ThreadLocal<Object[]> ofTask = new ThreadLocal<>();
    private byte[][] ofExecutor;

    @Override public void onTaskStart() {
      try {
        Demand demand = demand();
        holdForExecutor(demand);
        Object shared = demand.variable() == null ? null : demand.variable().value();
        ofTask.set(new Object[] {shared, pieces(demand.taskHeap())});
      } catch (IOException | ClassNotFoundException | RuntimeException | OutOfMemoryError error) {
        // Spark only logs a plugin's errors. End the executor, as an OutOfMemoryError in a task does.
        Thread.getDefaultUncaughtExceptionHandler().uncaughtException(Thread.currentThread(), error);
      }
    }

    @Override public void onTaskSucceeded() { ofTask.remove(); }

    @Override public void onTaskFailed(TaskFailedReason reason) { ofTask.remove(); }

    private static Demand demand() throws IOException, ClassNotFoundException {
      byte[] bytes = Base64.getDecoder().decode(TaskContext.get().getLocalProperty(PROPERTY));
      try (var in = new ObjectInputStream(new ByteArrayInputStream(bytes))) {
        return (Demand) in.readObject();
      }
    }

    private synchronized void holdForExecutor(Demand demand) {
      if (ofExecutor != null) return;
      ofExecutor = pieces(demand.executorHeap());
      long bytes = demand.executorNative();
      if (bytes > 0) Platform.setMemory(Platform.allocateMemory(bytes), (byte) 1, bytes);
    }
  }
}
