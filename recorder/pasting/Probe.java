import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.internal.SQLConf;

/** Runs the SQL statements that it is given, and prints the values that Spark then really uses. */
public class Probe {
  public static void main(String[] statements) throws InterruptedException {
    SparkSession spark = SparkSession.builder().getOrCreate();
    for (String statement : statements) {
      spark.sql(statement).collect();
    }
    SparkContext context = spark.sparkContext();
    // Executors register one by one, so wait until some have and no more come.
    int executors = -1;
    for (int quiet = 0; quiet < 8; quiet++) {
      int now = context.isLocal() ? 0 : context.statusTracker().getExecutorInfos().length - 1;
      if (context.isLocal()) quiet = 8;
      else if (now != executors || now <= 0) quiet = 0;
      executors = now;
      Thread.sleep(context.isLocal() ? 0 : 1000);
    }
    SQLConf sql = spark.sessionState().conf();
    Object fetch =
        context.conf().get(org.apache.spark.internal.config.package$.MODULE$.MAX_REMOTE_BLOCK_SIZE_FETCH_TO_MEM());
    System.out.printf(
        "{\"executors\": %d, \"fetch\": %s, \"broadcast\": %d, \"split\": %d, \"partitions\": %d}%n",
        executors, fetch, sql.autoBroadcastJoinThreshold(), sql.filesMaxPartitionBytes(), sql.numShufflePartitions());
    spark.stop();
  }
}
