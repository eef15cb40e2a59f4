import java.util.*;
import java.util.stream.Collectors;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.execution.ShuffledRowRDD;
import org.apache.spark.sql.execution.SparkPlan;

/** A stage in the words that tests/conformance/README.md describes. Reflection bridges the releases. */
final class PlanText {
  /** One chain of operators for each input of a union. */
  private List<String> chains = new ArrayList<>();
  private int tasks;
  private boolean isSplit;

  private PlanText(String feed, int tasks) {
    chains.add(feed);
    this.tasks = tasks;
  }

  static String ofStage(SparkPlan root) throws Exception {
    PlanText text = of(root);
    return "[ tasks=" + text.tasks + (text.isSplit ? " split " : " ") + String.join(" + ", text.chains) + " ]";
  }

  private static Object get(Object of, String name) throws Exception {
    return of.getClass().getMethod(name).invoke(of);
  }

  private static SparkPlan child(SparkPlan plan, int index) {
    return plan.children().apply(index);
  }

  private static SparkPlan unwrapped(SparkPlan plan) throws Exception {
    String name = plan.getClass().getSimpleName();
    if (name.equals("AdaptiveSparkPlanExec")) return unwrapped((SparkPlan) get(plan, "executedPlan"));
    if (name.endsWith("QueryStageExec")) return unwrapped((SparkPlan) get(plan, "plan"));
    if (name.matches("ReusedExchangeExec|InputAdapter")) return unwrapped((SparkPlan) get(plan, "child"));
    return plan;
  }

  private PlanText then(String words) {
    chains = chains.stream().map(chain -> chain + " " + words).collect(Collectors.toList());
    return this;
  }

  private PlanText beside(PlanText other) {
    isSplit |= other.isSplit;
    return then(String.join(" + ", other.chains));
  }

  private static PlanText read(SparkPlan exchange, String how, int partitions, int tasks) throws Exception {
    return new PlanText(how + "=" + partitions + " " + ofStage(child(exchange, 0)), tasks);
  }

  private static PlanText of(SparkPlan wrapped) throws Exception {
    SparkPlan plan = unwrapped(wrapped);
    switch (plan.getClass().getSimpleName()) {
      case "FileSourceScanExec": {
        Object[] files = (Object[]) get(get(plan, "relation"), "inputFiles");
        String table = files[0].toString().replaceAll(".*/([^/]+)/[^/]+", "$1");
        RDD<?> rows = (RDD<?>) ((scala.collection.Seq<?>) get(plan, "inputRDDs")).apply(0);
        return new PlanText(table, rows.getNumPartitions());
      }
      case "ShuffleExchangeExec": {
        int partitions = plan.outputPartitioning().numPartitions();
        if (!plan.toString().split("\n")[0].contains("coordinator")) return read(plan, "shuffle", partitions, partitions);
        // Spark 2's coordinator overwrites the exchange's count with what it merged that into.
        ShuffledRowRDD rows = (ShuffledRowRDD) plan.execute();
        return read(plan, "shuffle", rows.dependency().partitioner().numPartitions(), rows.getNumPartitions());
      }
      case "AQEShuffleReadExec": {
        int tasks = ((scala.collection.Seq<?>) get(plan, "partitionSpecs")).size();
        SparkPlan exchange = unwrapped(child(plan, 0));
        String how = (boolean) get(plan, "isLocalRead") ? "local" : "shuffle";
        PlanText text = read(exchange, how, exchange.outputPartitioning().numPartitions(), tasks);
        text.isSplit = (boolean) get(plan, "hasSkewedPartition");
        return text;
      }
      case "InMemoryTableScanExec": return of((SparkPlan) get(get(plan, "relation"), "cachedPlan")).then("cache");
      case "SortExec": return of(child(plan, 0)).then("sort");
      case "SortMergeJoinExec": return of(child(plan, 0)).beside(of(child(plan, 1))).then("merge_join");
      case "ShuffledHashJoinExec": {
        int build = buildSide(plan);
        return of(child(plan, build)).then("hash_join").beside(of(child(plan, 1 - build)));
      }
      case "BroadcastHashJoinExec": {
        int build = buildSide(plan);
        return of(child(plan, 1 - build)).then("broadcast_join " + ofStage(child(unwrapped(child(plan, build)), 0)));
      }
      case "CoalesceExec": {
        PlanText text = of(child(plan, 0));
        text.tasks = Math.min(text.tasks, (int) get(plan, "numPartitions"));
        return text;
      }
      case "UnionExec": {
        PlanText text = of(child(plan, 0));
        boolean isZipped = !plan.outputPartitioning().toString().startsWith("Unknown");
        for (int index = 1; index < plan.children().size(); index++) {
          PlanText other = of(child(plan, index));
          if (isZipped) {
            text.beside(other);
          } else {
            text.chains.addAll(other.chains);
            text.tasks += other.tasks;
            text.isSplit |= other.isSplit;
          }
        }
        return text;
      }
      default: return plan.children().isEmpty() ? new PlanText("no_rows", 0) : of(child(plan, 0));
    }
  }

  private static int buildSide(SparkPlan join) throws Exception {
    return get(join, "buildSide").toString().equals("BuildLeft") ? 0 : 1;
  }
}
