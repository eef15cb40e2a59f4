import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoSerializable;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import java.io.Externalizable;
import java.io.IOException;
import java.io.ObjectInput;
import java.io.ObjectOutput;

/** An RDD value for `object_bytes`: larger on the heap than its payload, but hardly larger when serialized. */
public final class Padded implements Externalizable, KryoSerializable {
  private static final long serialVersionUID = 1;
  /** The Tuple2, this object, and the headers of its two arrays, with compressed pointers. */
  private static final int FIXED_BYTES = 24 + 24 + 16 + 16;

  private byte[] payload;
  private byte[] padding;

  /** For the serializers. */
  public Padded() {}

  /** The value that makes the pair take `objectBytes`; the bare payload where that is 0 or leaves no room. */
  static Object value(Object key, byte[] payload, int objectBytes) {
    int keyBytes = key == null ? 0 : key instanceof String text ? 24 + 16 + aligned(text.length()) : 24;
    int paddingBytes = objectBytes - FIXED_BYTES - keyBytes - aligned(payload.length);
    if (paddingBytes < 0) return payload;
    Padded value = new Padded();
    value.payload = payload;
    value.padding = new byte[paddingBytes];
    return value;
  }

  static byte[] payload(Object value) {
    return value instanceof Padded padded ? padded.payload : (byte[]) value;
  }

  private static int aligned(int bytes) {
    return (bytes + 7) & -8;
  }

  @Override public void writeExternal(ObjectOutput out) throws IOException {
    out.writeInt(padding.length);
    out.writeInt(payload.length);
    out.write(payload);
  }

  @Override public void readExternal(ObjectInput in) throws IOException {
    padding = new byte[in.readInt()];
    payload = new byte[in.readInt()];
    in.readFully(payload);
  }

  @Override public void write(Kryo kryo, Output out) {
    out.writeInt(padding.length, true);
    out.writeInt(payload.length, true);
    out.writeBytes(payload);
  }

  @Override public void read(Kryo kryo, Input in) {
    padding = new byte[in.readInt(true)];
    payload = in.readBytes(in.readInt(true));
  }
}
