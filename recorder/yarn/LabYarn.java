import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

/**
 * Runs a ResourceManager and NodeManagers on loopback until standard input closes.
 *
 * <p>Arguments: the number of nodes, the yarn-site.xml to write once they are up, then KEY=VALUE settings.
 */
public final class LabYarn {
  private LabYarn() {}

  public static void main(String[] args) throws Exception {
    YarnConfiguration conf = new YarnConfiguration();
    for (int i = 2; i < args.length; i++) {
      String[] setting = args[i].split("=", 2);
      conf.set(setting[0], setting[1]);
    }
    try (MiniYARNCluster cluster = new MiniYARNCluster("yarn", Integer.parseInt(args[0]), 1, 1)) {
      cluster.init(conf);
      cluster.start();
      if (!cluster.waitForNodeManagersToConnect(30_000)) throw new IOException("no NodeManager registered");
      writeClientSettings(cluster.getConfig(), Path.of(args[1]));
      System.in.readAllBytes();
    } catch (Exception | LinkageError e) {
      e.printStackTrace();
      System.exit(1); // Hadoop's threads would keep a failed start alive.
    }
    System.exit(0);
  }

  private static void writeClientSettings(Configuration running, Path file) throws IOException {
    Configuration client = new Configuration(false);
    running.getPropsWithPrefix("yarn.").forEach((key, value) -> client.set("yarn." + key, value));
    client.setInt("spark.shuffle.service.port", LabShuffleService.port());
    Path partial = file.resolveSibling("partial");
    try (OutputStream out = Files.newOutputStream(partial)) {
      client.writeXml(out);
    }
    Files.move(partial, file);
  }
}
