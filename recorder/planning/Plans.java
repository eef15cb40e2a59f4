import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.*;
import org.apache.spark.sql.*;
import org.apache.spark.sql.catalyst.expressions.Expression;
import scala.collection.JavaConverters;

/**
 * Plans many small jobs in one session, and prints each one's final plan. It keeps to Java 8 and to the calls that
 * Spark 2.4 to 4.1 share.
 */
public final class Plans {
  private static int columnCount = 0;

  private Plans() {}

  /** Takes a file with the tables on its first line and a job on each other, as JSON. */
  public static void main(String[] args) throws Exception {
    SparkSession spark = SparkSession.builder().getOrCreate();
    spark.sparkContext().setLogLevel("OFF");
    ObjectMapper json = new ObjectMapper();
    List<String> lines = Files.readAllLines(Paths.get(args[0]));
    Map<String, Long> bytes = new TreeMap<>();
    for (JsonNode table : json.readTree(lines.get(0))) bytes.put(table.get("name").asText(), write(spark, table));
    System.out.println(json.writeValueAsString(bytes));
    Map<String, Dataset<Row>> tables = new HashMap<>();
    for (String name : bytes.keySet()) tables.put(name, spark.read().parquet(name));
    for (String line : lines.subList(1, lines.size())) {
      JsonNode job = json.readTree(line);
      job.get("conf").fields().forEachRemaining(it -> spark.conf().set(it.getKey(), it.getValue().asText()));
      System.out.println(json.writeValueAsString(finalPlan(job, tables)));
      spark.catalog().clearCache();
      job.get("conf").fieldNames().forEachRemaining(name -> spark.conf().unset(name));
    }
    spark.stop();
  }

  /** Null where Spark 2's `ExchangeCoordinator` makes Spark itself fail. */
  private static String finalPlan(JsonNode job, Map<String, Dataset<Row>> tables) throws Exception {
    try {
      Map<String, Dataset<Row>> named = new HashMap<>(tables);
      Dataset<Row> last = null;
      for (JsonNode step : job.get("step")) {
        last = apply(step, named.get(step.get("input").asText()), named.get(step.path("with").asText()));
        named.put(step.get("name").asText(), last);
      }
      // AQE runs every stage but the last to give its RDD. Without AQE the plan is final as it is.
      if (job.get("conf").get("spark.sql.adaptive.enabled").asBoolean()) last.queryExecution().executedPlan().execute();
      return PlanText.ofStage(last.queryExecution().executedPlan());
    } catch (Exception problem) {
      boolean isCoordinated = job.get("conf").get("spark.sql.adaptive.enabled").asBoolean();
      if (!isCoordinated || !SparkSession.active().version().startsWith("2")) throw problem;
      return null;
    }
  }

  /** Rows of a key and 96 random bytes. Returns the size of the files. */
  private static long write(SparkSession spark, JsonNode table) {
    JsonNode keys = table.get("keys");
    String name = table.get("name").asText();
    String key = keys.has("count") ? "cast(rand(1) * " + keys.get("count") + " as long)" : "id";
    if (keys.has("hot")) key = "if(rand(99) < " + keys.get("hot").get(0) + ", 0L, 1L + " + key + ")";
    String half = "sha2(concat(cast(id as string), '" + name + "%d'), 384)";
    String payload = "unhex(concat(" + String.format(half, 1) + ", " + String.format(half, 2) + "))";
    spark.range(0, table.get("rows").asLong(), 1, table.get("files").asInt())
        .selectExpr(key + " as key", payload + " as " + name).write().parquet(name);
    return Arrays.stream(new File(name).listFiles()).filter(file -> file.getName().startsWith("part-"))
        .mapToLong(File::length).sum();
  }

  private static Dataset<Row> apply(JsonNode step, Dataset<Row> rows, Dataset<Row> other) throws Exception {
    Column key = functions.col("key");
    String all = String.join(", ", rows.columns());
    int partitions = step.path("partitions").asInt();
    switch (step.get("op").asText()) {
      case "repartition": return partitions > 0 ? rows.repartition(partitions, key) : rows.repartition(key);
      case "round_robin": return rows.repartition(partitions);
      case "coalesce": return rows.coalesce(partitions);
      case "sort": return rows.sort(key);
      case "sort_within_partitions": return rows.sortWithinPartitions(key);
      case "window": return windowed(rows);
      case "aggregate": return rows.groupBy(key).agg(functions.expr("sum(hash(" + all + "))").as(newName()));
      case "distinct": return rows.select(key).distinct();
      case "collect_list":
        return rows.groupBy(key).agg(functions.expr("bigint(size(collect_list(struct(" + all + "))))").as(newName()));
      case "union": return rows.union(other);
      // Not deterministic, so that the optimizer leaves it where it is written, with the columns that it reads.
      case "filter":
        return rows.filter("pmod(hash(" + all + ") + bigint(rand(" + ++columnCount + ") * 1000), 1000) < "
            + 1000 * step.get("keep").asDouble());
      case "rekey":
        return rows.withColumn("key",
            functions.expr("bigint(rand(" + 100 * ++columnCount + ") * " + step.get("keys").get("count") + ")"));
      case "cache":
        rows.cache().count();
        return rows.select("*");
      case "join": return joined(rows, other, step);
      default: throw new IllegalArgumentException(step.toString());
    }
  }

  private static String newName() {
    return "c" + ++columnCount;
  }

  private static Dataset<Row> windowed(Dataset<Row> rows) {
    String last = rows.columns()[rows.columns().length - 1];
    return rows.withColumn("most", functions.expr("max(hash(" + last + ")) over (partition by key)"))
        .withColumn(last, functions.expr("if(most != 0, " + last + ", null)")).drop("most");
  }

  private static Dataset<Row> joined(Dataset<Row> left, Dataset<Row> right, JsonNode step) throws Exception {
    if (step.has("strategy")) {
      String hint = step.get("strategy").asText().replace("sort_merge", "merge").replace("shuffled", "shuffle");
      if (step.path("build").asText().equals("left")) left = left.hint(hint); else right = right.hint(hint);
    }
    String how = step.get("how").asText().replaceAll("semi|anti", "left_$0");
    Dataset<Row> both =
        left.join(right, JavaConverters.asScalaBufferConverter(Arrays.asList("key")).asScala().toList(), how);
    if (!both.sparkSession().version().startsWith("2")) {
      return both.toDF(Arrays.stream(both.columns()).map(it -> it.equals("key") ? it : newName()).toArray(String[]::new));
    }
    // Spark 2 forgets how rows are partitioned when their key is renamed, even to its own name.
    Column[] columns = new Column[both.columns().length];
    for (int index = 0; index < columns.length; index++) {
      Column column = Column.class.getConstructor(Expression.class).newInstance(both.queryExecution().analyzed().output().apply(index));
      columns[index] = index == 0 ? column : column.as(newName());
    }
    return both.select(columns);
  }
}
