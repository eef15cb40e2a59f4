import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.spark.HashPartitioner;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Literal$;
import org.apache.spark.sql.catalyst.expressions.Murmur3Hash;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.types.DataTypes;
import scala.Tuple2;
import scala.collection.JavaConverters;

/** Prints the hash and the partition that SQL and RDD shuffles give to keys of each type. */
public final class PartitionHashes {
  private static final int[] PARTITION_COUNTS = {1, 2, 7, 8, 16, 200, 2001, 65_536, 16_777_217};
  private static final int[] LETTERS = "abcXYZ019-_éßжλ中語😀".codePoints().toArray();
  private static final SplittableRandom RANDOM = new SplittableRandom(1);

  private PartitionHashes() {}

  public static void main(String[] args) {
    List<Long> longs = new ArrayList<>(List.of(0L, 1L, -1L, 42L, 1L << 31, 1L << 32, Long.MAX_VALUE, Long.MIN_VALUE));
    List<Integer> ints = new ArrayList<>(List.of(0, 1, -1, 42, Integer.MAX_VALUE, Integer.MIN_VALUE));
    List<String> strings = new ArrayList<>();
    for (int rank = 0; rank < 100; rank++) {
      long key = new SplittableRandom(rank).nextLong();
      longs.add(key);
      ints.add(RANDOM.nextInt());
      strings.add(new String(RANDOM.ints(rank % 25, 0, LETTERS.length).map(i -> LETTERS[i]).toArray(), 0, rank % 25));
      strings.add("0".repeat(rank % 23) + HexFormat.of().toHexDigits(key));
    }
    print("null", "", null, Literal.create(null, DataTypes.LongType));
    for (long key : longs) print("long", "" + key, key, literal(key));
    for (int key : ints) print("int", "" + key, key, literal(key));
    for (String key : strings) print("string", key, key, literal(key));
    for (long key : longs) {
      for (int salt : new int[] {0, 1 + RANDOM.nextInt(1000)}) {
        print("long,int", key + "," + salt, new Tuple2<>(key, salt), literal(key), literal(salt));
      }
    }
  }

  private static Literal literal(Object value) {
    return Literal$.MODULE$.apply(value);
  }

  private static void print(String type, String text, Object key, Expression... columns) {
    int partitions = PARTITION_COUNTS[RANDOM.nextInt(PARTITION_COUNTS.length)];
    var row = JavaConverters.asScalaBuffer(List.of(columns)).toSeq();
    Trace.line("sql", type, text, partitions, new Murmur3Hash(row).eval(null),
        new HashPartitioning(row, partitions).partitionIdExpression().eval(null));
    Trace.line("rdd", type, text, partitions, key == null ? 0 : key.hashCode(),
        new HashPartitioner(partitions).getPartition(key));
  }
}
