import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.*;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.internal.config.ConfigEntry$;

/** For each name in a file: its default and its reading of some texts, if this release has a `ConfigEntry` for it. */
public final class Settings {
  private static final String[] HOLDERS = {
    "internal.config.package$", "internal.config.Network$", "internal.config.Python$", "internal.config.Kryo$",
    "sql.internal.SQLConf$", "deploy.yarn.config.package$", "deploy.k8s.Config$",
  };
  /** Between them they tell a count, a share, a flag, a size and a time apart, and show the unit of a bare number. */
  private static final String[] TEXTS = {"2", "2000000", "0.5", "true", "2m", "2048k", "2s"};

  private Settings() {}

  public static void main(String[] args) throws Exception {
    for (String holder : HOLDERS) {
      try {
        Class.forName("org.apache.spark." + holder);
      } catch (ClassNotFoundException absentFromThisRelease) {
        continue;
      }
    }
    for (String name : Files.readAllLines(Paths.get(args[0]))) {
      ConfigEntry<?> entry = ConfigEntry$.MODULE$.findEntry(name);
      if (entry == null) continue;
      List<String> fields = new ArrayList<>(Arrays.asList(name, entry.defaultValueString()));
      for (String text : TEXTS) fields.add(reading(entry, text));
      System.out.println(String.join("\t", fields));
    }
  }

  private static String reading(ConfigEntry<?> entry, String text) {
    try {
      Object value = entry.valueConverter().apply(text);
      return String.valueOf(value instanceof scala.Option ? ((scala.Option<?>) value).get() : value);
    } catch (RuntimeException problem) {
      // A value of the right kind may still be out of the setting's range.
      return String.valueOf(problem.getMessage()).matches("(?is).*(should be (int|long|double|boolean|one of)|must be specified as|fractional|invalid suffix|for input string|INVALID_CONF_VALUE.TYPE|OUT_OF_RANGE_OF_OPTIONS).*")
          ? "unreadable" : "refused";
    }
  }
}
