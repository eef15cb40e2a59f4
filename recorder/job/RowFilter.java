import com.fasterxml.jackson.databind.JsonNode;
import java.io.Serializable;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** A `filter` step's test. */
record RowFilter(double keep, List<Object> droppedKeys, boolean dropNulls, boolean dropLarge, Payloads payloads)
    implements Serializable {
  static RowFilter of(JsonNode step, Table<?> input) {
    return new RowFilter(
        step.path("keep").asDouble(1),
        step.path("drop_hot").asBoolean() ? input.keys().hot() : List.of(),
        step.path("drop_nulls").asBoolean(),
        step.path("drop_large").asBoolean(),
        input.payloads());
  }

  boolean keeps(Object key, byte[] payload) {
    if (key == null ? dropNulls : droppedKeys.contains(key)) return false;
    if (dropLarge && payloads.isLarge(payload)) return false;
    return ThreadLocalRandom.current().nextDouble() < keep;
  }
}
