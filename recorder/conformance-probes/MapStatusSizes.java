import java.util.TreeSet;
import org.apache.spark.scheduler.MapStatus;

/** Prints how a map status rounds block sizes, on both sides of every step. */
public final class MapStatusSizes {
  private MapStatusSizes() {}

  public static void main(String[] args) {
    TreeSet<Long> sizes = new TreeSet<>();
    for (int code = 0; code <= 255; code++) {
      long step = MapStatus.decompressSize((byte) code);
      for (long size = Math.max(0, step - 1); size <= step + 1; size++) sizes.add(size);
    }
    for (int power = 0; power <= 40; power++) sizes.add(1L << power);
    for (long size : sizes) {
      byte code = MapStatus.compressSize(size);
      Trace.line(size, Byte.toUnsignedInt(code), MapStatus.decompressSize(code));
    }
  }
}
