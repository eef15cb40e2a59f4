import java.util.Arrays;
import java.util.stream.Collectors;

/** The probes' output. */
final class Trace {
  private Trace() {}

  /** Prints one line of tab-separated fields. */
  static void line(Object... fields) {
    System.out.print(Arrays.stream(fields).map(String::valueOf).collect(Collectors.joining("\t", "", "\n")));
  }
}
