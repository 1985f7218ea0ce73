import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.IMetaStoreClient;
import org.apache.hadoop.hive.metastore.RetryingMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.Database;
import org.apache.hadoop.hive.metastore.api.Table;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;

/** Runs each argument, such as "tables sales", on one retrying client. Writes a line for each to the file "answers". */
public class Client {
    public static void main(String[] commands) throws Exception {
        Configuration conf = MetastoreConf.newMetastoreConf();
        IMetaStoreClient client = RetryingMetaStoreClient.getProxy(conf, false);
        List<String> answers = new ArrayList<>();
        for (String command : commands) {
            try {
                answers.add(String.valueOf(run(client, command.split(" "))));
            } catch (Exception error) {
                answers.add(error.getClass().getSimpleName() + ": " + error.getMessage());
            }
        }
        client.close();
        Files.write(Path.of("answers"), answers);
    }

    private static Object run(IMetaStoreClient client, String[] words) throws Exception {
        switch (words[0]) {
            case "databases":
                return client.getDatabases(words[1]);
            case "database":
                return client.getDatabase(words[1]).getName();
            case "tables":
                return client.getAllTables(words[1]);
            case "table":
                return client.getTable(words[1], words[2]).getTableName();
            case "setting":
                return client.getMetaConf(words[1]);
            case "set":
                client.setMetaConf(words[1], words[2]);
                return "done";
            case "create":
                Database database = new Database();
                database.setName(words[1]);
                client.createDatabase(database);
                return "done";
            case "alter":
                Table table = client.getTable(words[1], words[2]);
                table.putToParameters("altered", "yes");
                client.alter_table(words[1], words[2], table);
                return "done";
            default:
                throw new IllegalArgumentException(words[0]);
        }
    }
}
