import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Runs a scenario's sources and steps on real Spark. Every row is a key and a payload of bytes. */
public final class ScenarioJob {
  private static final List<String> RDD_OPS =
      List.of("group_by_key", "reduce_by_key", "sort_by_key", "partition_by", "rdd_join", "cogroup");
  private static final List<String> ACTIONS = List.of("collect", "write");

  private ScenarioJob() {}

  /** Takes the path of the scenario, as JSON. */
  public static void main(String[] args) throws Exception {
    JsonNode scenario = new ObjectMapper().readTree(new File(args[0]));
    SparkSession.Builder builder = SparkSession.builder().appName(scenario.get("name").asText());
    if (scenario.has("code")) builder.config("spark.plugins", HeldMemory.class.getName());
    SparkSession spark = builder.getOrCreate();
    try {
      // On YARN Spark itself waits, and a scenario may ask for more executors than fit.
      if (spark.sparkContext().master().startsWith("local-cluster")) awaitExecutors(spark);
      if (scenario.has("code")) HeldMemory.announce(spark, scenario.get("code").toString());
      if (scenario.get("step").findValuesAsText("op").stream().anyMatch(RDD_OPS::contains)) {
        run(new RddSteps(spark), scenario);
      } else {
        run(new SqlSteps(spark), scenario);
      }
    } finally {
      spark.stop();
    }
  }

  /** The rows (key, payload) of one [[source]] given as JSON, for jobs that are written in Python. */
  public static Dataset<Row> source(SparkSession spark, String sourceJson) throws IOException {
    return new SqlSteps(spark).read(Source.of(new ObjectMapper().readTree(sourceJson)));
  }

  private static void awaitExecutors(SparkSession spark) throws InterruptedException {
    int executors = Integer.parseInt(spark.conf().get("spark.executor.instances"));
    while (spark.sparkContext().statusTracker().getExecutorInfos().length <= executors) Thread.sleep(100);
  }

  private static <R> void run(Steps<R> steps, JsonNode scenario) {
    Map<String, Table<R>> named = new HashMap<>();
    Table<R> last = null;
    for (JsonNode spec : scenario.get("source")) {
      Source source = Source.of(spec);
      Table<R> table = new Table<>(steps.read(source), source.keys(), source.payloads());
      named.put(spec.path("name").asText(), table);
      if (last == null) last = table;
    }
    boolean finished = false;
    for (JsonNode step : scenario.get("step")) {
      String op = step.get("op").asText();
      Table<R> input = step.has("input") ? find(named, step.get("input")) : last;
      R other = step.has("with") ? find(named, step.get("with")).rows() : null;
      if (op.equals("rekey")) input = new Table<>(input.rows(), input.keys().redrawn(step), input.payloads());
      R rows = steps.apply(step, input, other);
      RowWork work = RowWork.of(step);
      last = new Table<>(work.isIdle() ? rows : steps.forEachRow(rows, work), input.keys(), input.payloads());
      if (step.has("name")) named.put(step.get("name").asText(), last);
      finished = ACTIONS.contains(op);
    }
    if (!finished) steps.discard(last.rows());
  }

  private static <R> Table<R> find(Map<String, Table<R>> named, JsonNode name) {
    Table<R> table = named.get(name.asText());
    if (table == null) throw new IllegalArgumentException("no source or earlier step is named " + name);
    return table;
  }
}
