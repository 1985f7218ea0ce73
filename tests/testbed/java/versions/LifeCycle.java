import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.*;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;

/** Takes each database that is named through its life with Hive 4's client. Writes "database step=answer" lines. */
public class LifeCycle {
    interface Step {
        void run() throws Exception;
    }

    private static final List<String> ANSWERS = new ArrayList<>();
    private static HiveMetaStoreClient client;
    private static String db;

    public static void main(String[] databases) throws Exception {
        Configuration conf = MetastoreConf.newMetastoreConf();
        client = new HiveMetaStoreClient(conf);
        for (String name : databases) {
            db = name;
            database();
            table();
            partitions();
            statistics();
            drops();
        }
        client.close();
        Files.write(Path.of("answers"), ANSWERS);
    }

    private static void database() {
        act("create database", () -> client.createDatabase(new Database(db, "made", null, new HashMap<>())));
        act("create it again", () -> client.createDatabase(new Database(db, "made", null, new HashMap<>())));
        act("alter database", () -> {
            Database database = client.getDatabase(db);
            database.putToParameters("k", "v");
            client.alterDatabase(db, database);
        });
        ask("database", () -> client.getDatabase(db).getParameters().get("k"));
        ask("listed", () -> client.getAllDatabases().contains(db));
        ask("functions", () -> client.getFunctions(db, "*"));
    }

    private static void table() {
        act("create table", () -> client.createTable(newTable("t", List.of(new FieldSchema("p", "string", null)))));
        act("create with a key", () -> {
            SQLPrimaryKey key = new SQLPrimaryKey(db, "keyed", "id", 1, "pk_" + db, false, false, false);
            client.createTableWithConstraints(newTable("keyed", List.of()), List.of(key), null, null, null, null, null);
        });
        ask("constraints", () -> {
            SQLAllTableConstraints all = client.getAllTableConstraints(new AllTableConstraintsRequest(db, "keyed", "hive"));
            return all.getPrimaryKeysSize() + " and " + all.getNotNullConstraintsSize();
        });
        ask("tables", () -> client.getAllTables(db).stream().sorted().toList());
        ask("tables like", () -> client.getTables(db, "key*"));
        ask("objects", () -> client.getTableObjectsByName(db, List.of("t")).get(0).getDbName().equals(db));
        ask("missing table", () -> client.getTable(db, "missing"));
        ask("fields", () -> client.getFields(db, "t").size() + " of " + client.getSchema(db, "t").size());
        act("alter table", () -> alter("one", null));
        act("alter as expected", () -> alter("two", "one"));
        act("alter when overtaken", () -> alter("three", "one"));
        ask("parameter", () -> client.getTable(db, "t").getParameters().get("step"));
    }

    private static void alter(String value, String expected) throws Exception {
        Table table = client.getTable(db, "t");
        table.putToParameters("step", value);
        Map<String, String> context = expected == null
                ? Map.of()
                : Map.of("expected_parameter_key", "step", "expected_parameter_value", expected);
        client.alter_table_with_environmentContext(db, "t", table, new EnvironmentContext(new HashMap<>(context)));
    }

    private static void partitions() {
        act("add", () -> client.add_partitions(new ArrayList<>(List.of(newPartition("a"), newPartition("b")))));
        act("append", () -> client.appendPartition(db, "t", List.of("c")));
        act("append by name", () -> client.appendPartition(db, "t", "p=d"));
        act("alter partition", () -> {
            Partition partition = client.getPartition(db, "t", List.of("a"));
            partition.putToParameters("k", "v");
            client.alter_partition(db, "t", partition);
        });
        ask("partition", () -> client.getPartition(db, "t", List.of("a")).getParameters().get("k"));
        ask("missing partition", () -> client.getPartition(db, "t", List.of("z")));
        act("rename partition", () -> {
            Partition partition = client.getPartition(db, "t", List.of("b"));
            partition.setValues(List.of("e"));
            client.renamePartition(db, "t", List.of("b"), partition);
        });
        ask("names", () -> client.listPartitionNames(db, "t", (short) -1));
        ask("names like", () -> client.listPartitionNames(db, "t", List.of("c"), (short) -1));
        ask("first two", () -> client.listPartitions(db, "t", (short) 2).size());
        ask("like", () -> client.listPartitions(db, "t", List.of("c"), (short) -1).size());
        ask("for a user", () -> client.listPartitionsWithAuthInfo(db, "t", (short) -1, "ann", List.of()).size());
        ask("filtered", () -> client.listPartitionsByFilter(db, "t", "p > \"c\"", (short) -1).size());
        ask("by names", () -> {
            GetPartitionsByNamesRequest request = new GetPartitionsByNamesRequest(db, "t");
            request.setNames(List.of("p=a", "p=z"));
            return client.getPartitionsByNames(request).getPartitionsSize();
        });
        ask("drop partition", () -> client.dropPartition(db, "t", List.of("c"), true));
        ask("drop by name", () -> client.dropPartition(db, "t", "p=d", true));
        ask("names left", () -> client.listPartitionNames(db, "t", (short) -1));
    }

    private static void statistics() {
        ask("set statistics", () -> {
            ColumnStatisticsData data = ColumnStatisticsData.longStats(new LongColumnStatsData(0, 7));
            List<ColumnStatisticsObj> columns = List.of(new ColumnStatisticsObj("id", "int", data));
            return client.updateTableColumnStatistics(new ColumnStatistics(new ColumnStatisticsDesc(true, db, "keyed"), columns));
        });
        ask("statistics", () -> client.getTableColumnStatistics(db, "keyed", List.of("id"), "hive")
                .get(0).getStatsData().getLongStats().getNumDVs());
        act("truncate", () -> client.truncateTable(db, "keyed", null));
    }

    private static void drops() {
        act("drop table", () -> client.dropTable(db, "t"));
        act("drop database", () -> client.dropDatabase(db, true, false, true));
        ask("dropped", () -> client.getDatabase(db));
    }

    private static Table newTable(String name, List<FieldSchema> keys) {
        SerDeInfo serde = new SerDeInfo(name, "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe", new HashMap<>());
        StorageDescriptor storage = new StorageDescriptor(
                List.of(new FieldSchema("id", "int", null)), null, "in", "out", false, -1, serde, List.of(), List.of(), new HashMap<>());
        return new Table(name, db, "ann", 0, 0, 0, storage, keys, new HashMap<>(), null, null, "MANAGED_TABLE");
    }

    private static Partition newPartition(String value) {
        return new Partition(List.of(value), db, "t", 0, 0, newTable("t", List.of()).getSd(), new HashMap<>());
    }

    private static void act(String name, Step step) {
        ask(name, () -> {
            step.run();
            return "done";
        });
    }

    private static void ask(String name, Callable<Object> question) {
        Object answer;
        try {
            answer = question.call();
        } catch (Exception error) {
            error.printStackTrace();
            answer = error.getClass().getSimpleName();
        }
        ANSWERS.add(db + " " + name + "=" + answer);
    }
}
