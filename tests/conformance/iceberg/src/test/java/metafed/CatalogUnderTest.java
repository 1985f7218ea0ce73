package metafed;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.rest.RESTCatalog;

/** The catalog that the system properties `catalog.*` describe. */
final class CatalogUnderTest {
  private static final String PREFIX = "catalog.";

  private CatalogUnderTest() {}

  static RESTCatalog connect(String name, Map<String, String> overrides) {
    Map<String, String> properties = new HashMap<>();
    // The suites expect a client with these defaults and overrides.
    for (String kind : new String[] {"table", "view"}) {
      properties.put(kind + "-default.default-key1", "catalog-default-key1");
      properties.put(kind + "-default.default-key2", "catalog-default-key2");
      properties.put(kind + "-default.override-key3", "catalog-default-key3");
      properties.put(kind + "-override.override-key3", "catalog-override-key3");
      properties.put(kind + "-override.override-key4", "catalog-override-key4");
    }
    properties.put("view-default.key1", "catalog-default-key1");
    properties.put("view-default.key2", "catalog-default-key2");
    properties.put("view-default.key3", "catalog-default-key3");
    properties.put("view-override.key3", "catalog-override-key3");
    properties.put("view-override.key4", "catalog-override-key4");
    for (String key : System.getProperties().stringPropertyNames()) {
      if (key.startsWith(PREFIX)) {
        properties.put(key.substring(PREFIX.length()), System.getProperty(key));
      }
    }
    properties.putAll(overrides);

    Configuration hadoop = new Configuration();
    hadoop.set("fs.file.impl", PlainFiles.class.getName());
    RESTCatalog catalog = new RESTCatalog();
    catalog.setConf(hadoop);
    catalog.initialize(name, properties);
    return catalog;
  }

  /** Drops what a test made. Hive's `default` cannot be dropped. */
  static void emptyAndClose(RESTCatalog catalog) throws IOException {
    try (catalog) {
      for (Namespace namespace : catalog.listNamespaces()) {
        if (!namespace.equals(Namespace.of("default"))) {
          drop(catalog, namespace);
        }
      }
    }
  }

  private static void drop(RESTCatalog catalog, Namespace namespace) {
    catalog.listNamespaces(namespace).forEach(child -> drop(catalog, child));
    catalog.listViews(namespace).forEach(catalog::dropView);
    catalog.listTables(namespace).forEach(table -> catalog.dropTable(table, false));
    catalog.dropNamespace(namespace);
  }

  /** Local files without checksum files, and without a `chmod` process for each. */
  public static class PlainFiles extends RawLocalFileSystem {
    @Override
    public void setPermission(Path path, FsPermission permission) {}
  }
}
