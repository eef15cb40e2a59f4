import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.hadoop.yarn.server.api.ApplicationInitializationContext;
import org.apache.hadoop.yarn.server.api.ApplicationTerminationContext;
import org.apache.hadoop.yarn.server.api.AuxiliaryService;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.server.TransportServer;
import org.apache.spark.network.shuffle.ExternalBlockHandler;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;

/**
 * Spark's external shuffle service inside the NodeManager. It serves blocks with the same handler as Spark's
 * YarnShuffleService, which the pyspark package lacks and which would listen on every interface.
 */
public final class LabShuffleService extends AuxiliaryService {
  // All the nodes share one host, so they share one server.
  private static final TransportServer SERVER = listen();

  public LabShuffleService() {
    super("spark_shuffle");
  }

  static int port() {
    return SERVER.getPort();
  }

  private static TransportServer listen() {
    TransportConf conf = new TransportConf("shuffle", MapConfigProvider.EMPTY);
    try {
      return new TransportContext(conf, new ExternalBlockHandler(conf, null), true)
          .createServer("127.0.0.1", 0, List.of());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override public void initializeApplication(ApplicationInitializationContext context) {}

  @Override public void stopApplication(ApplicationTerminationContext context) {}

  @Override public ByteBuffer getMetaData() {
    return ByteBuffer.allocate(0);
  }
}
