import com.fasterxml.jackson.databind.JsonNode;
import java.io.Serializable;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import org.apache.commons.math3.distribution.ZipfDistribution;
import org.apache.commons.math3.random.AbstractRandomGenerator;
import org.apache.spark.TaskContext;

/** A `keys` table: draws a Long, a String or null for each row. Spark gives every task its own copy. */
final class Keys implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int HEX_DIGITS = 16;
  private static final long NULL_RANK = -1;
  /** Far past any source's rows, so that a new key says nothing about the old one. */
  private static final long REDRAW_OFFSET = 1L << 48;

  private final String distribution;
  private final long count;
  private final double exponent;
  private final double nullShare;
  private final double[] hotShares;
  private final int stringBytes;
  private transient RowRandom random;
  private transient ZipfDistribution zipf;
  private transient long drawnInTask;

  /** `stringBytes` is 0 for long keys. */
  Keys(JsonNode spec, long defaultCount, int stringBytes) {
    if (stringBytes > 0 && stringBytes < HEX_DIGITS) {
      throw new IllegalArgumentException("the recorder needs key_bytes of at least " + HEX_DIGITS);
    }
    this.stringBytes = stringBytes;
    distribution = spec.get("distribution").asText();
    count = spec.path("count").asLong(defaultCount);
    exponent = spec.path("exponent").asDouble();
    nullShare = spec.path("nulls").asDouble();
    hotShares = new double[spec.path("hot").size()];
    for (int i = 0; i < hotShares.length; i++) hotShares[i] = spec.get("hot").get(i).asDouble();
  }

  /** The keys of a `rekey` step, of the same type as these. */
  Keys redrawn(JsonNode step) {
    return new Keys(step.get("keys"), count, stringBytes);
  }

  boolean areStrings() {
    return stringBytes > 0;
  }

  boolean hasNulls() {
    return nullShare > 0;
  }

  List<Object> hot() {
    return LongStream.range(0, hotShares.length).mapToObj(this::ofRank).toList();
  }

  Object ofRow(long row) {
    long rank = rank(row);
    return rank == NULL_RANK ? null : ofRank(rank);
  }

  /** A key for the running task's next row, where rows have no numbers. */
  Object next() {
    TaskContext task = TaskContext.get();
    long row = drawnInTask++ * task.numPartitions() + task.partitionId();
    return ofRow(distribution.equals("unique") ? row : row + REDRAW_OFFSET);
  }

  /** The rank, scattered over the 64-bit range. */
  private Object ofRank(long rank) {
    long key = new SplittableRandom(rank).nextLong();
    if (!areStrings()) return key;
    return "0".repeat(stringBytes - HEX_DIGITS) + HexFormat.of().toHexDigits(key);
  }

  private long rank(long row) {
    boolean unique = distribution.equals("unique");
    if (unique && !hasNulls()) return row;
    if (random == null) random = new RowRandom();
    random.setSeed(~row);
    double draw = random.nextDouble() - nullShare;
    if (draw < 0) return NULL_RANK;
    if (unique) return row;
    for (int i = 0; i < hotShares.length; i++) {
      if ((draw -= hotShares[i]) < 0) return i;
    }
    if (distribution.equals("uniform")) return hotShares.length + (long) (random.nextDouble() * count);
    if (zipf == null) zipf = new ZipfDistribution(random, (int) count, exponent);
    return hotShares.length + zipf.sample() - 1;
  }

  private static final class RowRandom extends AbstractRandomGenerator {
    private SplittableRandom state;

    @Override public void setSeed(long seed) { state = new SplittableRandom(seed); }

    @Override public double nextDouble() { return state.nextDouble(); }
  }
}
