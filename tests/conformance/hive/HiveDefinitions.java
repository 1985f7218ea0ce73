import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.thrift.TBase;
import org.apache.thrift.TFieldIdEnum;

/**
 * Writes what the Hive jar on the classpath defines to the file named: a line with each struct's name, and a line of
 * struct, id, name and type, split by tabs, for each of its fields.
 */
public class HiveDefinitions {
    private static final List<String> SERVICES =
            List.of("org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore", "com.facebook.fb303.FacebookService");
    private static final Map<Class<?>, String> SCALARS = Map.ofEntries(
            Map.entry(boolean.class, "bool"), Map.entry(Boolean.class, "bool"),
            Map.entry(byte.class, "byte"), Map.entry(Byte.class, "byte"),
            Map.entry(short.class, "i16"), Map.entry(Short.class, "i16"),
            Map.entry(int.class, "i32"), Map.entry(Integer.class, "i32"),
            Map.entry(long.class, "i64"), Map.entry(Long.class, "i64"),
            Map.entry(double.class, "double"), Map.entry(Double.class, "double"),
            Map.entry(String.class, "string"),
            Map.entry(ByteBuffer.class, "binary"), Map.entry(byte[].class, "binary"));

    private static final Set<Class<?>> seen = new HashSet<>();
    private static final List<String> lines = new ArrayList<>();

    public static void main(String[] arguments) throws Exception {
        for (String service : SERVICES) {
            for (Class<?> member : Class.forName(service).getDeclaredClasses()) {
                if (TBase.class.isAssignableFrom(member)) {
                    describe(member);
                }
            }
        }
        Files.write(Path.of(arguments[0]), lines);
    }

    /** Types come from the getters, since Thrift's own metadata leaves out those declared further down a file. */
    private static void describe(Class<?> struct) {
        if (!seen.add(struct)) {
            return;
        }
        lines.add(struct.getSimpleName());
        try {
            for (Object key : ((Map<?, ?>) struct.getField("metaDataMap").get(null)).keySet()) {
                TFieldIdEnum field = (TFieldIdEnum) key;
                String type = nameOf(typeOf(struct, field.getFieldName()));
                String id = String.valueOf(field.getThriftFieldId());
                lines.add(String.join("\t", struct.getSimpleName(), id, field.getFieldName(), type));
            }
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }

    private static Type typeOf(Class<?> struct, String field) throws NoSuchMethodException {
        String capitalized = Character.toUpperCase(field.charAt(0)) + field.substring(1);
        try {
            return struct.getMethod("get" + capitalized).getGenericReturnType();
        } catch (NoSuchMethodException notAGetter) {
            return struct.getMethod("is" + capitalized).getGenericReturnType();
        }
    }

    private static String nameOf(Type type) {
        if (type instanceof ParameterizedType container) {
            String kind = ((Class<?>) container.getRawType()).getSimpleName().toLowerCase();
            return Arrays.stream(container.getActualTypeArguments())
                    .map(HiveDefinitions::nameOf)
                    .collect(Collectors.joining(",", kind + "<", ">"));
        }
        Class<?> plain = (Class<?>) type;
        if (TBase.class.isAssignableFrom(plain)) {
            describe(plain);
            return plain.getSimpleName();
        }
        return plain.isEnum() ? "i32" : SCALARS.get(plain);
    }
}
