import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.hive.HiveCatalog;

/** Appends ten rows to each table through Iceberg's HiveCatalog: DirectWriter URI DATABASE TABLE... */
public class DirectWriter {
  public static void main(String[] arguments) throws Exception {
    var catalog = new HiveCatalog();
    catalog.setConf(new Configuration());
    catalog.initialize("direct", Map.of("uri", arguments[0]));
    var seen = new StringBuilder();
    for (int position = 2; position < arguments.length; position++) {
      var table = catalog.loadTable(TableIdentifier.of(arguments[1], arguments[position]));
      var file = DataFiles.builder(table.spec()).withPath("/rows.parquet").withFileSizeInBytes(1).withRecordCount(10);
      table.newFastAppend().appendFile(file.build()).commit();
      var metadata = ((HasTableOperations) table).operations().current();
      seen.append("%d %d %d%n".formatted(metadata.formatVersion(), metadata.snapshots().size(), metadata.nextRowId()));
    }
    Files.writeString(Path.of("seen"), seen);
    System.exit(0);
  }
}
