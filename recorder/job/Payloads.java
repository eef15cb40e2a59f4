import com.fasterxml.jackson.databind.JsonNode;
import java.io.Serializable;
import java.util.SplittableRandom;
import java.util.concurrent.ThreadLocalRandom;

/** A source's payloads: random bytes for 1/compressionRatio of the length, then zeros. */
record Payloads(int bytes, double compressionRatio, int largeBytes, long largeEvery, int objectBytes)
    implements Serializable {
  static Payloads of(JsonNode source) {
    JsonNode large = source.path("large_rows");
    int largeBytes = (int) Sizes.bytes(large, "payload_bytes");
    return new Payloads(
        (int) Sizes.bytes(source, "payload_bytes"),
        source.path("compression_ratio").asDouble(1),
        largeBytes,
        largeBytes == 0 ? 0 : source.get("rows").asLong() / large.get("count").asLong(),
        (int) Sizes.bytes(source, "object_bytes"));
  }

  byte[] ofRow(long row) {
    boolean large = largeEvery > 0 && row % largeEvery == largeEvery / 2;
    return fill(large ? largeBytes : bytes, row * 31 + 7);
  }

  /** New bytes that compress as well as the source's, but not against any other row. */
  byte[] fresh(int length) {
    return fill(length, ThreadLocalRandom.current().nextLong());
  }

  boolean isLarge(byte[] payload) {
    return largeBytes > 0 && payload.length >= largeBytes;
  }

  private byte[] fill(int length, long seed) {
    byte[] payload = new byte[length];
    SplittableRandom noise = new SplittableRandom(seed);
    long word = 0;
    for (int i = 0, end = (int) (length / compressionRatio); i < end; i++, word >>>= 8) {
      if (i % 8 == 0) word = noise.nextLong();
      payload[i] = (byte) word;
    }
    return payload;
  }
}
