import static org.apache.spark.sql.functions.*;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF0;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.api.java.UDF2;
import org.apache.spark.sql.expressions.UserDefinedFunction;
import org.apache.spark.sql.types.DataTypes;

/**
 * The steps on DataFrames of (key, payload). Functions that stand for the user's code are declared
 * nondeterministic and take the columns that they replace, so the optimizer neither moves them across a shuffle
 * nor prunes their input.
 */
final class SqlSteps implements Steps<Dataset<Row>> {
  private static final Map<String, String> JOIN_HINTS =
      Map.of("sort_merge", "merge", "shuffled_hash", "shuffle_hash", "broadcast", "broadcast");

  private final SparkSession spark;
  private final List<Dataset<Row>> cached = new ArrayList<>();

  SqlSteps(SparkSession spark) {
    this.spark = spark;
  }

  @Override public Dataset<Row> read(Source source) {
    Keys keys = source.keys();
    Column key = keyFunction(keys, (UDF1<Long, Object>) keys::ofRow).apply(col("id"));
    Column payload = udf((UDF1<Long, byte[]>) source.payloads()::ofRow, DataTypes.BinaryType).apply(col("id"));
    return spark.range(0, source.rows(), 1, source.partitions()).select(key.as("key"), payload.as("payload"));
  }

  @Override public Dataset<Row> forEachRow(Dataset<Row> rows, RowWork work) {
    return rows.filter(udf((UDF0<Boolean>) work::run, DataTypes.BooleanType).asNondeterministic().apply());
  }

  @Override public void discard(Dataset<Row> rows) {
    rows.write().format("noop").mode("overwrite").save();
  }

  @Override public Dataset<Row> apply(JsonNode step, Table<Dataset<Row>> input, Dataset<Row> other) {
    Dataset<Row> rows = input.rows();
    Keys keys = input.keys();
    return switch (step.get("op").asText()) {
      case "repartition" -> step.has("partitions")
          ? rows.repartition(step.get("partitions").asInt(), col("key")) : rows.repartition(col("key"));
      case "round_robin" -> rows.repartition(
          step.path("partitions").asInt(Integer.parseInt(spark.conf().get("spark.sql.shuffle.partitions"))));
      case "coalesce" -> rows.coalesce(step.get("partitions").asInt());
      case "sort" -> rows.sort("key");
      case "sort_within_partitions" -> rows.sortWithinPartitions("key");
      case "window" -> rows.selectExpr("key", "payload", "max(length(payload)) over (partition by key) as widest")
          .selectExpr("key", "if(widest >= 0, payload, null) as payload");
      case "aggregate" -> aggregate(rows, step.path("state_bytes").asInt(8));
      case "distinct" -> rows.select("key").distinct().withColumn("payload", lit(new byte[0]));
      case "collect_list" -> step.path("keep_list").asBoolean()
          ? keptLists(rows, Salt.of(step, keys)) : listSizes(rows, Salt.of(step, keys));
      case "join" -> join(rows, other, step, Salt.of(step, keys));
      case "union" -> rows.union(other);
      case "project" -> step.has("payload_bytes") ? withFreshPayloads(rows, step, input.payloads()) : rows;
      case "explode" -> withFreshPayloads(
          rows.withColumn("copy", explode(sequence(lit(1), lit(step.get("factor").asInt())))).drop("copy"),
          step, input.payloads());
      case "rekey" ->
          rows.withColumn("key", keyFunction(keys, old -> keys.next()).asNondeterministic().apply(col("key")));
      case "filter" -> {
        UDF2<Object, byte[], Boolean> keeps = RowFilter.of(step, input)::keeps;
        yield rows.filter(udf(keeps, DataTypes.BooleanType).asNondeterministic().apply(col("key"), col("payload")));
      }
      case "cache" -> {
        cached.add(rows.persist(Steps.level(step)));
        rows.count();
        yield rows;
      }
      case "unpersist" -> {
        discard(rows); // count() would prune the payloads
        cached.forEach(cache -> cache.unpersist(true));
        yield rows;
      }
      case "collect" -> {
        rows.collectAsList();
        yield rows;
      }
      case "write" -> {
        write(rows, step);
        yield rows;
      }
      default -> throw new IllegalArgumentException("the recorder cannot run this among SQL steps: " + step);
    };
  }

  private static UserDefinedFunction keyFunction(Keys keys, UDF1<?, Object> draw) {
    UserDefinedFunction function = udf(draw, keys.areStrings() ? DataTypes.StringType : DataTypes.LongType);
    return keys.hasNulls() ? function : function.asNonNullable();
  }

  private static Dataset<Row> withFreshPayloads(Dataset<Row> rows, JsonNode step, Payloads payloads) {
    int width = step.has("payload_bytes") ? (int) Sizes.bytes(step, "payload_bytes") : -1;
    UDF1<byte[], byte[]> fresh = old -> payloads.fresh(width < 0 ? old.length : width);
    return rows.withColumn("payload", udf(fresh, DataTypes.BinaryType).asNondeterministic().apply(col("payload")));
  }

  private static Dataset<Row> aggregate(Dataset<Row> rows, int stateBytes) {
    List<String> words = new ArrayList<>();
    for (int i = 0; i < stateBytes / 8; i++) words.add("lpad(hex(max(xxhash64(payload, " + i + "))), 16, '0')");
    return rows.groupBy("key").agg(expr("unhex(concat(" + String.join(", ", words) + "))").as("payload"));
  }

  /** The payload becomes an array, so only steps that do not read payloads can follow. */
  private static Dataset<Row> keptLists(Dataset<Row> rows, Salt salt) {
    if (salt.isNone()) return rows.groupBy("key").agg(collect_list("payload").as("payload"));
    return rows.groupBy(col("key"), salt.drawn()).agg(collect_list("payload").as("part"))
        .groupBy("key").agg(flatten(collect_list("part")).as("payload"));
  }

  private static Dataset<Row> listSizes(Dataset<Row> rows, Salt salt) {
    Dataset<Row> sizes = salt.isNone()
        ? rows.groupBy("key").agg(size(collect_list("payload")).as("n"))
        : rows.groupBy(col("key"), salt.drawn())
            .agg(size(collect_list("payload")).as("part")).groupBy("key").agg(sum("part").as("n"));
    return sizes.selectExpr("key", "unhex(lpad(hex(n), 16, '0')) as payload");
  }

  private static Dataset<Row> join(Dataset<Row> left, Dataset<Row> other, JsonNode step, Salt salt) {
    String how = step.path("how").asText("inner");
    Dataset<Row> right = other.withColumnRenamed("payload", "other");
    String[] on = {"key"};
    if (!salt.isNone()) {
      left = left.withColumn("salt", salt.drawn());
      right = right.withColumn("salt", explode(sequence(lit(0), salt.highest())));
      on = new String[] {"key", "salt"};
    }
    if (step.has("strategy")) right = right.hint(JOIN_HINTS.get(step.get("strategy").asText()));
    Column both = concat(col("payload"), col("other"));
    Column payload = how.equals("inner") ? both : coalesce(both, col("payload"), col("other"));
    return left.join(right, on, how).select(col("key"), payload.as("payload"));
  }

  /** Writes Parquet under the working directory. */
  private void write(Dataset<Row> rows, JsonNode step) {
    int openFiles = step.path("open_files").asInt(1);
    DataFrameWriter<Row> writer = rows.write();
    if (openFiles > 1) {
      // Spark falls back to sorting as soon as it reaches this many writers.
      spark.conf().set("spark.sql.maxConcurrentOutputFileWriters", openFiles + 1);
      writer = rows.withColumn("folder", rand(2).multiply(openFiles).cast("int")).write().partitionBy("folder");
    }
    if (step.has("buffer")) writer = writer.option("parquet.block.size", Sizes.bytes(step, "buffer"));
    writer.mode("overwrite").parquet(new File("output").toURI().toString());
  }
}
