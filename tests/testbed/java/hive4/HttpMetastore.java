import java.lang.reflect.Field;
import java.lang.reflect.Method;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;
import org.eclipse.jetty.server.Connector;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;

/** Hive 4.0 has no bind option in HTTP mode. This has it build its server, and starts that on loopback only. */
public class HttpMetastore {
    public static void main(String[] arguments) throws Exception {
        Method build = HiveMetaStore.class.getDeclaredMethod("startHttpMetastore", int.class, Configuration.class);
        build.setAccessible(true);
        Object built = build.invoke(null, Integer.parseInt(arguments[0]), MetastoreConf.newMetastoreConf());
        Field held = built.getClass().getDeclaredField("val$server");
        held.setAccessible(true);
        Server server = (Server) held.get(built);
        for (Connector connector : server.getConnectors()) {
            ((ServerConnector) connector).setHost("127.0.0.1");
        }
        server.start();
        server.join();
    }
}
