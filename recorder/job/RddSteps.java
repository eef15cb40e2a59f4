import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** The steps on pairs, through the Java API. A value is a byte[], or a {@link Padded} one. */
final class RddSteps implements Steps<JavaPairRDD<Object, Object>> {
  private final SparkSession spark;
  private final List<JavaPairRDD<Object, Object>> cached = new ArrayList<>();

  RddSteps(SparkSession spark) {
    this.spark = spark;
  }

  @Override public JavaPairRDD<Object, Object> read(Source source) {
    return spark.sparkContext().range(0, source.rows(), 1, source.partitions()).toJavaRDD().mapToPair(id -> {
      Object key = source.keys().ofRow((Long) id);
      Payloads payloads = source.payloads();
      return new Tuple2<>(key, Padded.value(key, payloads.ofRow((Long) id), payloads.objectBytes()));
    });
  }

  @Override public JavaPairRDD<Object, Object> forEachRow(JavaPairRDD<Object, Object> rows, RowWork work) {
    return rows.filter(row -> work.run());
  }

  @Override public void discard(JavaPairRDD<Object, Object> rows) {
    rows.count();
  }

  @Override public JavaPairRDD<Object, Object> apply(
      JsonNode step, Table<JavaPairRDD<Object, Object>> input, JavaPairRDD<Object, Object> other) {
    JavaPairRDD<Object, Object> rows = input.rows();
    Keys keys = input.keys();
    Payloads payloads = input.payloads();
    int widest = Math.max(rows.getNumPartitions(), other == null ? 0 : other.getNumPartitions());
    int partitions = step.path("partitions").asInt(
        Integer.parseInt(spark.conf().get("spark.default.parallelism", "" + widest)));
    int width = step.has("payload_bytes") ? (int) Sizes.bytes(step, "payload_bytes") : -1;
    return switch (step.get("op").asText()) {
      case "partition_by" -> rows.partitionBy(new HashPartitioner(partitions));
      case "sort_by_key" -> rows.sortByKey(true, partitions);
      case "reduce_by_key" -> rows.reduceByKey((a, b) -> a, partitions);
      case "group_by_key" -> groupByKey(rows, Salt.of(step, keys), partitions);
      case "rdd_join" -> rows.join(other, partitions).mapValues(pair -> joined(pair._1, pair._2));
      case "cogroup" -> rows.cogroup(other, partitions).mapValues(groups -> new byte[8]);
      case "round_robin" -> rows.repartition(partitions);
      case "coalesce" -> rows.coalesce(partitions);
      case "union" -> rows.union(other);
      case "rekey" -> rows.mapToPair(row -> new Tuple2<>(keys.next(), row._2));
      case "project" -> width < 0 ? rows : rows.mapValues(value -> payloads.fresh(width));
      case "explode" -> {
        int factor = step.get("factor").asInt();
        yield rows.flatMapValues(value -> Stream
            .<Object>generate(() -> payloads.fresh(width < 0 ? Padded.payload(value).length : width))
            .limit(factor).iterator());
      }
      case "filter" -> {
        RowFilter filter = RowFilter.of(step, input);
        yield rows.filter(row -> filter.keeps(row._1, Padded.payload(row._2)));
      }
      case "cache" -> {
        cached.add(rows.persist(Steps.level(step)));
        discard(rows);
        yield rows;
      }
      case "unpersist" -> {
        discard(rows);
        cached.forEach(cache -> cache.unpersist(true));
        yield rows;
      }
      default -> throw new IllegalArgumentException("the recorder cannot run this among RDD steps: " + step);
    };
  }

  private static JavaPairRDD<Object, Object> groupByKey(JavaPairRDD<Object, Object> rows, Salt salt, int partitions) {
    if (salt.isNone()) return rows.groupByKey(partitions).mapValues(group -> new byte[8]);
    return rows.mapToPair(row -> new Tuple2<>(new Tuple2<>(row._1, salt.draw(row._1)), row._2))
        .groupByKey(partitions).mapToPair(group -> new Tuple2<Object, Object>(group._1._1, new byte[8]))
        .reduceByKey((a, b) -> a, partitions);
  }

  private static byte[] joined(Object leftValue, Object rightValue) {
    byte[] left = Padded.payload(leftValue);
    byte[] right = Padded.payload(rightValue);
    byte[] both = Arrays.copyOf(left, left.length + right.length);
    System.arraycopy(right, 0, both, left.length, right.length);
    return both;
  }
}
