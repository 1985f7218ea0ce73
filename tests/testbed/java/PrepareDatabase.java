import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.jdo.PersistenceManager;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.ObjectStore;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;

/** Creates a metastore's tables, but no `default` database: each copy makes its own, in its own warehouse. */
public class PrepareDatabase {
    private static final Pattern STORED_CLASS = Pattern.compile("<class name=\"(\\w+)\"(?![^>]*embedded-only)");
    private static final String CLEAN_SHUTDOWN = "XJ015";

    public static void main(String[] arguments) throws Exception {
        HiveConf conf = new HiveConf();
        TxnDbUtil.prepDb(conf);
        ObjectStore store = new ObjectStore();
        store.setConf(conf);
        createTables(store.getPersistenceManager());
        store.verifySchema();
        store.shutdown();
        try {
            DriverManager.getConnection("jdbc:derby:;shutdown=true");
        } catch (SQLException outcome) {
            if (!CLEAN_SHUTDOWN.equals(outcome.getSQLState())) {
                throw outcome;
            }
        }
        System.exit(0);
    }

    /** Left alone, Hive creates each table on first use, which is slow and can deadlock under concurrent calls. */
    private static void createTables(PersistenceManager manager) throws Exception {
        try (InputStream mapping = ObjectStore.class.getResourceAsStream("/package.jdo")) {
            Matcher stored = STORED_CLASS.matcher(new String(mapping.readAllBytes(), StandardCharsets.UTF_8));
            while (stored.find()) {
                manager.currentTransaction().begin();
                manager.newQuery(Class.forName("org.apache.hadoop.hive.metastore.model." + stored.group(1))).execute();
                manager.currentTransaction().commit();
            }
        }
    }
}
