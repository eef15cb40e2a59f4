import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.FutureTask;
import org.apache.spark.SparkConf;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.memory.UnifiedMemoryManager;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.SerializerManager;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockInfo;
import org.apache.spark.storage.BlockInfoManager;
import org.apache.spark.storage.RDDBlockId;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.storage.memory.BlockEvictionHandler;
import org.apache.spark.storage.memory.MemoryStore;
import org.apache.spark.util.io.ChunkedByteBuffer;
import scala.Function0;
import scala.Option;
import scala.reflect.ClassTag;
import scala.util.Either;

/** Prints seeded random operations on Spark's UnifiedMemoryManager and MemoryStore, with their answers. */
public final class MemoryTrace implements BlockEvictionHandler {
  private static final long MIB = 1 << 20;
  private static final int OPERATIONS_PER_SETUP = 1500;
  /** Every block is made of views of this buffer, so a block of any size costs nothing. */
  private static final ByteBuffer ZEROS = ByteBuffer.allocate(64 << 20);

  private record Setup(long heapBytes, double fraction, double storageFraction, long offHeapBytes, int tasks) {}

  private static final List<Setup> SETUPS = List.of(
      new Setup(512 * MIB, 0.6, 0.5, 0, 2),
      new Setup(1024 * MIB, 0.6, 0.5, 0, 4),
      new Setup(1024 * MIB, 0.8, 0.1, 0, 8),
      new Setup(954_728_448, 0.6, 0.9, 0, 3),
      new Setup(8192 * MIB, 0.75, 0.3, 4096 * MIB, 5),
      new Setup(512 * MIB, 0.3, 0.5, 100_000_001, 4),
      new Setup(600 * MIB, 0.6, 0.0, 64 * MIB, 3),
      new Setup(600 * MIB, 0.6, 0.99, 0, 16),
      // Pools of a few hundred bytes, where ties and rounding decide.
      new Setup(450 * MIB, 0.000001, 0.5, 101, 3),
      new Setup(450 * MIB, 0.000004, 0.33, 0, 6));

  private final Setup setup;
  private final SplittableRandom random;
  private final UnifiedMemoryManager manager;
  private final BlockInfoManager infos = new BlockInfoManager(false);
  private final MemoryStore store;
  private final Map<RDDBlockId, MemoryMode> blocks =
      new TreeMap<>((a, b) -> Integer.compare(a.splitIndex(), b.splitIndex()));
  private final List<String> evicted = new ArrayList<>();
  private int nextBlock;

  private MemoryTrace(Setup setup, long seed) {
    this.setup = setup;
    random = new SplittableRandom(seed);
    SparkConf conf = PageSizes.conf(setup.heapBytes, setup.fraction, setup.storageFraction, setup.offHeapBytes);
    manager = UnifiedMemoryManager.apply(conf, setup.tasks);
    store = new MemoryStore(conf, infos, new SerializerManager(new JavaSerializer(conf), conf), manager, this);
    manager.setMemoryStore(store);
  }

  public static void main(String[] args) throws Exception {
    for (int i = 0; i < SETUPS.size(); i++) new MemoryTrace(SETUPS.get(i), i).run();
  }

  private void run() throws Exception {
    print("manager " + setup.heapBytes + " " + PageSizes.plain(setup.fraction) + " "
        + PageSizes.plain(setup.storageFraction) + " " + setup.offHeapBytes, "-", MemoryMode.ON_HEAP,
        MemoryMode.OFF_HEAP);
    for (int i = 0; i < OPERATIONS_PER_SETUP; i++) {
      MemoryMode mode = setup.offHeapBytes > 0 && random.nextBoolean() ? MemoryMode.OFF_HEAP : MemoryMode.ON_HEAP;
      long task = random.nextInt(setup.tasks);
      // Spells of mostly caching alternate with spells of mostly executing, so the boundary travels far.
      boolean storage = random.nextInt(100) < (i / 100 % 2 == 0 ? 60 : 20);
      int draw = random.nextInt(100);
      if (storage) {
        if (draw < 65 || blocks.isEmpty()) cache(mode);
        else if (draw < 90) touch(anyBlock());
        else remove(anyBlock());
      } else if (draw < 62) {
        acquire(mode, task);
      } else if (draw < 85) {
        release(mode, task);
      } else {
        print("finish " + task, manager.releaseAllExecutionMemoryForTask(task), MemoryMode.ON_HEAP,
            MemoryMode.OFF_HEAP);
      }
    }
  }

  private void acquire(MemoryMode mode, long task) throws Exception {
    long bytes = size(mode, random.nextInt(3) == 0 ? 1.1 : 0.3);
    FutureTask<Long> request = new FutureTask<>(() -> manager.acquireExecutionMemory(bytes, task, mode));
    Thread thread = new Thread(request);
    thread.start();
    // Nothing else takes the manager's lock, so only the pool's own wait() can park this thread.
    while (!request.isDone() && !waitsInPool(thread)) Thread.yield();
    Object answer = request.isDone() ? request.get() : "blocked";
    thread.interrupt();
    thread.join();
    print("acquire " + name(mode) + " " + task + " " + bytes, answer, mode);
  }

  private static boolean waitsInPool(Thread thread) {
    if (thread.getState() != Thread.State.WAITING) return false;
    for (StackTraceElement frame : thread.getStackTrace()) {
      if (!frame.getClassName().equals("java.lang.Object")) return frame.getMethodName().equals("acquireMemory");
    }
    return false;
  }

  private void release(MemoryMode mode, long task) throws Exception {
    long held = (mode == MemoryMode.ON_HEAP ? manager.onHeapExecutionMemoryPool()
        : manager.offHeapExecutionMemoryPool()).getMemoryUsageForTask(task);
    if (held == 0) {
      acquire(mode, task);
      return;
    }
    long bytes = random.nextInt(4) == 0 ? held : 1 + random.nextLong(held);
    manager.releaseExecutionMemory(bytes, task, mode);
    print("release " + name(mode) + " " + task + " " + bytes, "-", mode);
  }

  private void cache(MemoryMode mode) {
    RDDBlockId block = new RDDBlockId(random.nextInt(3), nextBlock++);
    long bytes = size(mode, random.nextInt(8) == 0 ? 1.1 : 0.2);
    StorageLevel level = mode == MemoryMode.ON_HEAP ? StorageLevel.MEMORY_ONLY_SER() : StorageLevel.OFF_HEAP();
    infos.lockNewBlockForWriting(block, new BlockInfo(level, ClassTag.Any(), false), true);
    boolean stored = store.putBytes(block, bytes, mode, () -> zeros(bytes), ClassTag.Any());
    if (stored) {
      infos.unlock(block, Option.empty());
      blocks.put(block, mode);
    } else {
      infos.removeBlock(block);
    }
    print("cache " + name(mode) + " " + name(block) + " " + bytes, stored ? "stored" : "refused", mode);
  }

  private void touch(RDDBlockId block) {
    store.getBytes(block);
    print("touch " + name(blocks.get(block)) + " " + name(block), "-", blocks.get(block));
  }

  private void remove(RDDBlockId block) {
    MemoryMode mode = blocks.remove(block);
    infos.lockForWriting(block, true);
    store.remove(block);
    infos.removeBlock(block);
    print("remove " + name(mode) + " " + name(block), "-", mode);
  }

  /** What BlockManager does with an evicted block that may not go to disk. */
  @Override public <T> StorageLevel dropFromMemory(
      BlockId block, Function0<Either<Object, ChunkedByteBuffer>> data, ClassTag<T> tag) {
    store.remove(block);
    blocks.remove((RDDBlockId) block);
    evicted.add(name((RDDBlockId) block));
    return StorageLevel.NONE();
  }

  private RDDBlockId anyBlock() {
    return new ArrayList<>(blocks.keySet()).get(random.nextInt(blocks.size()));
  }

  /** Up to that share of the mode's whole pool; a quarter are powers of two, as pages and arrays are. */
  private long size(MemoryMode mode, double largestShare) {
    long pool = mode == MemoryMode.ON_HEAP ? manager.maxHeapMemory() : setup.offHeapBytes;
    long bytes = 1 + random.nextLong((long) (pool * largestShare));
    return random.nextInt(4) == 0 ? Long.highestOneBit(bytes) : bytes;
  }

  private static ChunkedByteBuffer zeros(long bytes) {
    List<ByteBuffer> chunks = new ArrayList<>();
    for (long left = bytes; left > 0; left -= ZEROS.capacity()) {
      chunks.add(ZEROS.slice(0, (int) Math.min(left, ZEROS.capacity())));
    }
    return new ChunkedByteBuffer(chunks.toArray(ByteBuffer[]::new));
  }

  private void print(String operation, Object answer, MemoryMode... modes) {
    List<String> pools = new ArrayList<>();
    for (MemoryMode mode : modes) {
      boolean onHeap = mode == MemoryMode.ON_HEAP;
      var execution = onHeap ? manager.onHeapExecutionMemoryPool() : manager.offHeapExecutionMemoryPool();
      var storage = onHeap ? manager.onHeapStorageMemoryPool() : manager.offHeapStorageMemoryPool();
      pools.add(execution.poolSize() + " " + execution.memoryUsed() + " " + storage.poolSize() + " "
          + storage.memoryUsed());
    }
    Trace.line(operation, answer, String.join(" ", pools), evicted.isEmpty() ? "-" : String.join(" ", evicted));
    evicted.clear();
  }

  private static String name(MemoryMode mode) {
    return mode == MemoryMode.ON_HEAP ? "on" : "off";
  }

  private static String name(RDDBlockId block) {
    return block.rddId() + ":" + block.splitIndex();
  }
}
