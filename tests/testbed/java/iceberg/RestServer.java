import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.handler.gzip.GzipHandler;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;

/** Iceberg's REST servlet over its JDBC catalog. Iceberg's own launcher cannot be bound to loopback. */
public class RestServer {
  /** Takes a port, a JDBC address and a warehouse. */
  public static void main(String[] arguments) throws Exception {
    Configuration hadoop = new Configuration();
    hadoop.set("fs.file.impl", RawLocalFileSystem.class.getName()); // no checksum files beside the metadata
    JdbcCatalog catalog = new JdbcCatalog();
    catalog.setConf(hadoop);
    catalog.initialize(
        "remote",
        Map.of(
            "uri", arguments[1],
            "warehouse", arguments[2],
            "clients", "1", // SQLite takes one writer
            "jdbc.schema-version", "V1", // views
            "jdbc.strict-mode", "true")); // a table needs its namespace

    ServletContextHandler routes = new ServletContextHandler();
    routes.addServlet(new ServletHolder(new RESTCatalogServlet(new RESTCatalogAdapter(catalog))), "/*");
    GzipHandler compressed = new GzipHandler();
    compressed.setHandler(routes);
    Server server = new Server(new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(arguments[0])));
    server.setHandler(compressed);
    server.start();
    server.join();
  }
}
