import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.rand;
import static org.apache.spark.sql.functions.when;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.Serializable;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.spark.sql.Column;

/** A step's salt: an int below `ways`. With `hotOnly`, all other keys get 0. */
record Salt(int ways, boolean hotOnly, List<Object> hot) implements Serializable {
  static Salt of(JsonNode step, Keys keys) {
    return new Salt(step.path("salt").asInt(1), step.path("salt_hot_only").asBoolean(), keys.hot());
  }

  boolean isNone() {
    return ways == 1;
  }

  int draw(Object key) {
    return !hotOnly || key != null && hot.contains(key) ? ThreadLocalRandom.current().nextInt(ways) : 0;
  }

  Column drawn() {
    return whereSalted(rand(1).multiply(ways).cast("int"));
  }

  /** The highest salt that the row's key can draw. */
  Column highest() {
    return whereSalted(lit(ways - 1));
  }

  private Column whereSalted(Column salt) {
    return hotOnly ? when(col("key").isin(hot.toArray()), salt).otherwise(0) : salt;
  }
}
