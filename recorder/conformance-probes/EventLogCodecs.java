import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.history.SingleEventLogFileWriter;
import scala.Option;

/** Writes the plain event log given as the first argument again in every codec, with Spark's own writer. */
public final class EventLogCodecs {
  /** EventLoggingListener flushes after every other event. */
  private static final Pattern UNFLUSHED = Pattern.compile(
      "^\\{\"Event\":\"SparkListener(StageSubmitted|TaskStart|TaskGettingResult|TaskEnd|EnvironmentUpdate"
      + "|StageExecutorMetrics)\"");

  private EventLogCodecs() {}

  public static void main(String[] args) throws IOException {
    Path plain = Path.of(args[0]).toAbsolutePath();
    List<String> events = Files.readAllLines(plain);
    for (String codec : List.of("lz4", "lzf", "snappy", "zstd")) {
      SparkConf conf = new SparkConf(false).set("spark.eventLog.overwrite", "true")
          .set("spark.eventLog.compress", "true").set("spark.eventLog.compression.codec", codec);
      var writer = new SingleEventLogFileWriter(
          plain.getFileName().toString(), Option.empty(), plain.getParent().toUri(), conf, new Configuration());
      Path open = Path.of(plain + "." + codec + ".inprogress");
      Path snapshot = Path.of(open + ".snapshot");
      writer.start();
      for (String event : events) {
        // What a reader finds on disk while the last stage is about to complete.
        if (event.startsWith("{\"Event\":\"SparkListenerStageCompleted\"")) {
          Files.copy(open, snapshot, StandardCopyOption.REPLACE_EXISTING);
        }
        writer.writeEvent(event, !UNFLUSHED.matcher(event).find());
      }
      writer.stop();
      Files.move(snapshot, open);
    }
  }
}
