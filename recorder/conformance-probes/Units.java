import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.apache.spark.internal.config.ConfigHelpers;
import org.apache.spark.network.util.ByteUnit;

/** Prints how Spark's settings read sizes and times, for each unit that a bare number can have. */
public final class Units {
  private static final List<String> NUMBERS = List.of(
      "0", "1", "007", "512", "1500", " 48 ", "", " ", "-1", "+1", "1.5", "1.0", ".5", "1e3", "1,000", "1_000", "0x10",
      "ten", "４", "9223372036854775807", "9223372036854775808");
  private static final List<String> SIZES = List.of(
      "1b", "1023b", "1025B", "1k", "32K", "32kb", "1536KB", "48m", "48M", "48mb", "48Mb", "0m", "8g", "8G", "8gb", "8GB",
      "2t", "2tb", "1p", "1pb", "8191p", "8192p", "1e", "1eb", " 4g", "4g ", "4 g", "-4g", "--4g", "+4g", "1.5g", "0.5m",
      "4gib", "4Gi", "4MiB", "4kib", "4bytes", "4gg", "4g4", "g", "4s", "4g512m", "4%");
  private static final List<String> TIMES = List.of(
      "1us", "1500us", "2500000us", "1ms", "999ms", "1500MS", "0s", "3s", "120S", "2m", "2min", "2MIN", "1h", "1H", "7d",
      " 5s", "5s ", "5 s", "-5s", "-1500ms", "+5s", "1.5s", "0.5h", "5ns", "5sec", "5secs", "5mins", "5hr", "1w", "s",
      "1m30s", "5g", "9223372036854775807d");

  private Units() {}

  public static void main(String[] args) {
    for (List<String> texts : List.of(NUMBERS, SIZES)) {
      for (String text : texts) {
        print("size", "b", text, () -> ConfigHelpers.byteFromString(text, ByteUnit.BYTE));
        print("size", "k", text, () -> ConfigHelpers.byteFromString(text, ByteUnit.KiB));
        print("size", "m", text, () -> ConfigHelpers.byteFromString(text, ByteUnit.MiB));
      }
    }
    for (List<String> texts : List.of(NUMBERS, TIMES)) {
      for (String text : texts) {
        print("time", "ms", text, () -> ConfigHelpers.timeFromString(text, TimeUnit.MILLISECONDS));
        print("time", "s", text, () -> ConfigHelpers.timeFromString(text, TimeUnit.SECONDS));
      }
    }
  }

  private static void print(String kind, String unit, String text, LongSupplier parse) {
    Object value;
    try {
      value = parse.getAsLong();
    } catch (IllegalArgumentException refusal) {
      value = "refused";
    }
    Trace.line(kind, unit, text, value);
  }
}
