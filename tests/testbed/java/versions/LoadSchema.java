import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;

/** Runs one of Hive's schema scripts in a new Derby database, the folder "db". */
public class LoadSchema {
    public static void main(String[] arguments) throws Exception {
        String script = Files.readString(Path.of(arguments[0])).replaceAll("--.*", "");
        try (Connection connection = DriverManager.getConnection("jdbc:derby:db;create=true");
                Statement statement = connection.createStatement()) {
            for (String command : script.split(";")) {
                if (!command.isBlank()) {
                    statement.execute(command);
                }
            }
        }
        try {
            DriverManager.getConnection("jdbc:derby:;shutdown=true");
        } catch (SQLException outcome) {
            System.exit("XJ015".equals(outcome.getSQLState()) ? 0 : 1);
        }
    }
}
