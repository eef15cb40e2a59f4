import com.fasterxml.jackson.databind.JsonNode;
import java.io.Serializable;

/** A [[source]]. Each row is a pure function of its row number, so nothing is read from storage. */
record Source(long rows, int partitions, Keys keys, Payloads payloads) implements Serializable {
  static Source of(JsonNode spec) {
    if (!spec.has("partitions") || !spec.has("rows")) {
      throw new IllegalArgumentException(
          "the recorder reads no files: give source " + spec.path("name") + " `rows` and `partitions`");
    }
    long rows = spec.get("rows").asLong();
    Keys keys = new Keys(spec.get("keys"), rows, (int) Sizes.bytes(spec, "key_bytes"));
    return new Source(rows, spec.get("partitions").asInt(), keys, Payloads.of(spec));
  }
}
