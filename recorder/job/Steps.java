import com.fasterxml.jackson.databind.JsonNode;
import org.apache.spark.storage.StorageLevel;

/** A scenario's steps in one of Spark's APIs, whose rows have the type R. */
interface Steps<R> {
  R read(Source source);

  /** The step's output. `other` is what its `with` names, or null. */
  R apply(JsonNode step, Table<R> input, R other);

  /** The same rows, partitioned and ordered as before, with the work done on each. */
  R forEachRow(R rows, RowWork work);

  /** Runs a job that computes every row and keeps none. */
  void discard(R rows);

  static StorageLevel level(JsonNode step) {
    return StorageLevel.fromString(step.path("level").asText("MEMORY_AND_DISK"));
  }
}
