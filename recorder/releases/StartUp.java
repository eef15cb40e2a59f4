import java.nio.file.Files;
import java.nio.file.Paths;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;

/** For each line of settings in a file: whether a standalone application starts with them. */
public final class StartUp {
  private StartUp() {}

  public static void main(String[] args) throws Exception {
    for (String line : Files.readAllLines(Paths.get(args[0]))) {
      String answer = "starts";
      try {
        SparkConf conf = new SparkConf().setMaster("local-cluster[1,2,1024]").setAppName("start-up")
            .set("spark.ui.enabled", "false").set("spark.driver.host", "127.0.0.1");
        for (String setting : line.split(" ")) conf.set(setting.split("=", 2)[0], setting.split("=", 2)[1]);
        SparkContext context = new SparkContext(conf);
        // The master must have heard of the application before it can end.
        Thread.sleep(200);
        context.stop();
      } catch (Exception refusal) {
        answer = "refused";
      }
      System.out.println(line + "\t" + answer);
    }
    System.exit(0);
  }
}
