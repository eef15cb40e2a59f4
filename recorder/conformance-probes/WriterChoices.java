import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.Aggregator;
import org.apache.spark.HashPartitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.shuffle.ShuffleWriteProcessor;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.sql.execution.UnsafeRowSerializer;
import scala.Option;
import scala.Tuple2;
import scala.reflect.ClassTag;

/** Prints the writer that SortShuffleManager picks for each kind of shuffle. */
public final class WriterChoices {
  private static final Map<String, String> WRITERS = Map.of(
      "BypassMergeSortShuffleHandle", "bypass", "SerializedShuffleHandle", "serialized", "BaseShuffleHandle", "sort");

  private WriterChoices() {}

  public static void main(String[] args) {
    SparkConf conf = new SparkConf(false).setMaster("local").setAppName("writers")
        .set("spark.ui.enabled", "false").set("spark.driver.host", "127.0.0.1");
    Map<String, Serializer> serializers = new TreeMap<>(Map.of(
        "java", new JavaSerializer(conf), "kryo", new KryoSerializer(conf),
        "unsafe_row", new UnsafeRowSerializer(2, null)));
    try (JavaSparkContext spark = new JavaSparkContext(conf)) {
      var rows = spark.parallelizePairs(List.of(new Tuple2<Object, Object>(1, 1))).rdd();
      for (int threshold : new int[] {0, 1, 200, 2000}) {
        var manager = new SortShuffleManager(conf.clone().set("spark.shuffle.sort.bypassMergeThreshold", "" + threshold));
        for (int partitions : new int[] {1, 2, 199, 200, 201, 2000, 2001, 16_777_216, 16_777_217}) {
          for (boolean combine : new boolean[] {false, true}) {
            serializers.forEach((name, serializer) -> {
              var shuffle = new ShuffleDependency<Object, Object, Object>(rows, new HashPartitioner(partitions),
                  serializer, Option.empty(), Option.apply(new Aggregator<>(null, null, null)), combine,
                  new ShuffleWriteProcessor(), ClassTag.Any(), ClassTag.Any(), ClassTag.Any());
              String handle = manager.registerShuffle(0, shuffle).getClass().getSimpleName();
              Trace.line(partitions, threshold, combine, name, WRITERS.get(handle));
            });
          }
        }
      }
    }
  }
}
