import com.fasterxml.jackson.databind.JsonNode;
import org.apache.spark.network.util.JavaUtils;

/** Sizes as a scenario writes them. */
final class Sizes {
  private Sizes() {}

  /** The bytes of a number or of text such as "100m"; 0 where the key is absent. */
  static long bytes(JsonNode table, String key) {
    return JavaUtils.byteStringAsBytes(table.path(key).asText("0"));
  }
}
